"""The shop's only entrance: shows the catalog, and passes carts and orders on."""

import os
from urllib.parse import urlencode

from .service import Json, call, serve, set_up_process

STORE_NAME = os.environ["STORE_NAME"]
CURRENCY = os.environ["CURRENCY"]
FEATURED_PRODUCTS = int(os.environ["FEATURED_PRODUCTS"])
CATALOG_URL = os.environ["CATALOG_URL"]
CART_URL = os.environ["CART_URL"]
CHECKOUT_URL = os.environ["CHECKOUT_URL"]


def home(_: Json) -> Json:
    products = call("GET", f"{CATALOG_URL}/products")["products"]
    return {"store": STORE_NAME, "currency": CURRENCY, "featured": products[:FEATURED_PRODUCTS]}


def add_to_cart(request: Json) -> Json:
    product = call("GET", f"{CATALOG_URL}/product?{urlencode({'sku': request['sku']})}")
    return call("POST", f"{CART_URL}/cart", {"customer": request["customer"], "sku": product["sku"]})


def check_out(request: Json) -> Json:
    return call("POST", f"{CHECKOUT_URL}/orders", {"customer": request["customer"]})


if __name__ == "__main__":
    set_up_process()
    serve({"GET /": home, "POST /cart": add_to_cart, "POST /checkout": check_out})
