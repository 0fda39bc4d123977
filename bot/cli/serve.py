"""`sdo serve`."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

from bot.cli.settings import Settings, revealed
from bot.cli.terminal import start_logging
from bot.cli.wiring import connect
from bot.domain.errors import PermanentError
from bot.phases.operator import Operator
from bot.reports.templating import count
from bot.server.dispatcher import Dispatcher
from bot.server.webhooks import create_app

log = logging.getLogger(__name__)


def run(host: str, port: int) -> None:
    settings = Settings.load()
    services = connect(settings, serving=True)
    start_logging(services.redactor.text)
    applications = services.applications.all()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PermanentError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    log.info("Argo CD has %s; webhooks at %s:%s", count(len(applications), "application"), host, port)
    if services.model is None:
        log.info("ANTHROPIC_API_KEY is not set, so SDO tries only what needs no model")
    if settings.sdo_webhook_secret is None:
        log.info("SDO_WEBHOOK_SECRET is not set, so SDO refuses webhooks and polls")
    dispatcher = Dispatcher(Operator(services))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with dispatcher.running():
            yield

    routes = create_app(dispatcher, revealed(settings.sdo_webhook_secret))
    routes.router.lifespan_context = lifespan
    uvicorn.Server(uvicorn.Config(routes, log_config=None, access_log=False)).run([listener])
