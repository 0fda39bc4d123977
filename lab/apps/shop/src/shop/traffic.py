"""A steady trickle of customers, so that a broken dependency shows in the logs."""

import os
import random
import time
import uuid

from .service import UpstreamError, call, log, set_up_process

FRONTEND_URL = os.environ["FRONTEND_URL"]
PAUSE_SECONDS = float(os.environ["PAUSE_SECONDS"])


def visit() -> None:
    customer = uuid.uuid4().hex
    product = random.choice(call("GET", f"{FRONTEND_URL}/")["featured"])
    call("POST", f"{FRONTEND_URL}/cart", {"customer": customer, "sku": product["sku"]})
    call("POST", f"{FRONTEND_URL}/checkout", {"customer": customer})
    log.info("ordered %s", product["sku"])


if __name__ == "__main__":
    set_up_process()
    while True:
        time.sleep(PAUSE_SECONDS)
        try:
            visit()
        except UpstreamError as error:
            log.error("%s", error)
