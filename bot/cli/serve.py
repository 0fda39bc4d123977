"""`sdo serve`."""

import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import replace
from threading import Event, Timer

from bot.adapters.git_exports import spares
from bot.cli.settings import Settings, revealed
from bot.cli.standby import leading
from bot.cli.terminal import LogFormat, start_logging
from bot.cli.wiring import connect, connect_fleet, connect_pool
from bot.domain.errors import PermanentError
from bot.phases.operator import Operator
from bot.reports.templating import count
from bot.server.dispatcher import Dispatcher
from bot.server.metrics import Metrics
from bot.server.porter import Porter, serve_beside
from bot.server.status import create_status_app

log = logging.getLogger(__name__)
# A look gives up Python's lock at each system call, and by default waits 5 ms for each busy worker to return it.
SWITCH_SECONDS = 0.001
M_ARENA_MAX = -8
LAST_WORK_SECONDS = 10


def run(host: str, port: int, status_port: int, log_format: LogFormat) -> None:
    signal.signal(signal.SIGTERM, _stop)
    _tune_for_threads()
    settings = Settings.load()
    services, fleet, metrics, listed = connect(settings), connect_fleet(settings), Metrics(), Event()
    start_logging(services.redactor.text, log_format)
    services = replace(services, applications=fleet, model=services.model and metrics.metering(services.model))
    dispatcher = Dispatcher(Operator(services), fleet)
    metrics.follow(dispatcher)
    porter, status = Porter(_listen(host, port), revealed(settings.sdo_webhook_secret)), _listen(host, status_port)
    serve_beside(create_status_app(dispatcher, metrics, listed.is_set), status)
    fleet.load()
    porter.open(dispatcher)
    listed.set()
    gc.freeze()  # Every full collection would otherwise stop all threads to walk what has been loaded so far.
    applications = count(len(fleet.outlines()), "application")
    log.info("Argo CD has %s; webhooks at %s:%s, status on port %s", applications, host, port, status.getsockname()[1])
    if services.model is None:
        log.info("ANTHROPIC_API_KEY is not set, so SDO tries only what needs no model")
    if settings.sdo_webhook_secret is None:
        log.info("SDO_WEBHOOK_SECRET is not set, so SDO refuses webhooks and polls")
    with suppress(SystemExit), leading(settings), dispatcher.running():
        connect_pool(settings).keep_tended()
        while True:  # A signal that another thread takes would not end one long wait.
            time.sleep(1)
    spares.discard()
    os._exit(0)  # Python's own shutdown would wait for workers, or for a lock that one of them holds.


def _stop(*_: object) -> None:
    """The last writes may wait for a forge that is down. Nothing in them is needed to resume."""
    deadline = Timer(LAST_WORK_SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    sys.exit(0)


def _tune_for_threads() -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    # glibc gives each thread a heap that never shrinks. Python's threads take turns anyway, so one heap will do.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PermanentError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
