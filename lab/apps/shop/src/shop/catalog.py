"""Products and their prices, from a mounted file."""

import json
import os
from pathlib import Path

from .service import Json, RequestError, log, serve, set_up_process

PRODUCTS_FILE = Path(os.environ["PRODUCTS_FILE"])
CACHE_MB = int(os.environ["CACHE_MB"])

PRODUCTS: dict[str, Json] = {product["sku"]: product for product in json.loads(PRODUCTS_FILE.read_text())}


def list_products(_: Json) -> Json:
    return {"products": list(PRODUCTS.values())}


def get_product(request: Json) -> Json:
    if request["sku"] not in PRODUCTS:
        raise RequestError(f"no product {request['sku']}")
    return PRODUCTS[request["sku"]]


if __name__ == "__main__":
    set_up_process()
    log.info("loaded %d products; allocating a cache of %d MB", len(PRODUCTS), CACHE_MB)
    # Filled rather than reserved, so that a shortage of memory shows at start and not under load.
    cache = bytearray(b"\xff") * (CACHE_MB * 1024 * 1024)
    serve({"GET /products": list_products, "GET /product": get_product})
