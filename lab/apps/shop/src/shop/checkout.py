"""Turns a cart into an order, at the catalog's prices."""

import os
import uuid
from urllib.parse import urlencode

from .service import Json, RequestError, call, serve, set_up_process

CART_URL = os.environ["CART_URL"]
CATALOG_URL = os.environ.get("CATALOG_URL", "http://localhost:8081")  # Where a developer runs it.
SHIPPING_CENTS = int(os.environ["SHIPPING_CENTS"])


def place_order(request: Json) -> Json:
    cart_url = f"{CART_URL}/cart?{urlencode({'customer': request['customer']})}"
    skus = call("GET", cart_url)["skus"]
    if not skus:
        raise RequestError("the cart is empty")
    prices = [call("GET", f"{CATALOG_URL}/product?{urlencode({'sku': sku})}")["cents"] for sku in skus]
    call("DELETE", cart_url)
    return {"order": uuid.uuid4().hex, "skus": skus, "total_cents": sum(prices) + SHIPPING_CENTS}


if __name__ == "__main__":
    set_up_process()
    serve({"POST /orders": place_order})
