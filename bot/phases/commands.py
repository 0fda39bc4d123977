"""What people have said on a thread. Only those whom the forge lets write are heard."""

import re
from functools import cache

from bot.domain.forge import Comment, ThreadRef
from bot.domain.incidents import Command, Incident
from bot.domain.ports import Forge
from bot.phases.gate import written_by_sdo

_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_RETRY = re.compile(r"^[ \t]{0,3}/sdo[ \t\xa0]+retry\b", re.IGNORECASE | re.MULTILINE)


def asks_for_retry(body: str) -> bool:
    """A line must start with the command: one that is quoted or shown as code is only talk."""
    return bool(_RETRY.search(_FENCED.sub("", body)))


def pending_command(forge: Forge, incident: Incident, ref: ThreadRef) -> Command | None:
    """Every unanswered `/sdo retry` as one: asking twice while SDO is busy should not cost twice."""
    asking = [c for c in forge.comments(ref) if _key(ref, c) not in incident.commands_done and asks_for_retry(c.body)]
    heard = _from_writers(forge, ref, asking)
    if not heard:
        return None
    return Command(keys=tuple(_key(ref, comment) for comment in heard), author=heard[-1].author)


def remarks(forge: Forge, incident: Incident) -> list[Comment]:
    """From every thread of the incident, oldest first."""
    threads = [
        *(proposal.pull for proposal in incident.proposals),
        *([incident.issue] if incident.issue else []),
    ]
    heard = [comment for ref in threads for comment in _from_writers(forge, ref, forge.comments(ref))]
    return sorted(heard, key=lambda comment: comment.at)


def _from_writers(forge: Forge, ref: ThreadRef, comments: list[Comment]) -> list[Comment]:
    @cache
    def may_write(login: str) -> bool:
        return forge.can_write(ref.repository, login)

    return [comment for comment in comments if not written_by_sdo(comment) and may_write(comment.author)]


def _key(ref: ThreadRef, comment: Comment) -> str:
    return f"{ref.repository}#{ref.number}/{comment.kind}/{comment.id}"
