"""Each customer's cart, kept in Redis until it expires."""

import os
import sys
import time

from .redis import Redis
from .service import Json, UpstreamError, log, serve, set_up_process

CART_TTL_SECONDS = int(os.environ["CART_TTL_SECONDS"])
CONNECT_ATTEMPTS = 4

redis = Redis(os.environ["REDIS_ADDR"])


def get_cart(request: Json) -> Json:
    return {"skus": redis.execute("LRANGE", _key(request), 0, -1)}


def add_item(request: Json) -> Json:
    redis.execute("RPUSH", _key(request), request["sku"])
    redis.execute("EXPIRE", _key(request), CART_TTL_SECONDS)
    return get_cart(request)


def empty_cart(request: Json) -> Json:
    redis.execute("DEL", _key(request))
    return {"skus": []}


def _key(request: Json) -> str:
    return f"cart:{request['customer']}"


def _require_redis() -> None:
    log.info("connecting to Redis at %s", redis.address)
    for attempt in range(CONNECT_ATTEMPTS):
        time.sleep(1 if attempt else 0)
        try:
            redis.execute("PING")
        except UpstreamError as error:
            log.warning("%s", error)
        else:
            return
    log.critical("giving up on Redis at %s after %d attempts", redis.address, CONNECT_ATTEMPTS)
    sys.exit(1)


if __name__ == "__main__":
    set_up_process()
    _require_redis()
    serve({"GET /cart": get_cart, "POST /cart": add_item, "DELETE /cart": empty_cart})
