"""The pages that are worked out from the post-mortems."""

import logging
from collections.abc import Iterable

from bot.domain.applications import AppKey
from bot.domain.ports import Repository
from bot.knowledge import operations
from bot.knowledge.postmortems import DamagedError
from bot.knowledge.shelf import Shelf

log = logging.getLogger(__name__)


def digests(repository: Repository, commit: str, changed: Iterable[str]) -> dict[str, str]:
    pages = {}
    for name in {path.split("/")[2] for path in changed if "/incidents/" in path}:
        shelf = Shelf(repository, commit, AppKey("argocd", name))
        try:
            pages[shelf.operations_path] = operations.summarise(name, shelf.postmortems(), shelf.operations())
        except DamagedError as error:
            log.warning("%s is left as it is: %s", shelf.operations_path, error)
    return pages
