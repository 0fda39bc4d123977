"""What people write on the review queue: `/sdo VERB PROPOSAL [DATE] [REASON]`."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, timedelta

from bot.domain.errors import SdoError
from bot.domain.forge import Comment
from bot.policy.trials import FOLDER
from bot.reflection.proposals import Decision, Proposal, State
from bot.reports.templating import clip

VERBS: dict[str, State] = {
    "accept": "accepted",
    "reject": "rejected",
    "defer": "deferred",
    "watch": "watched",
    "trial": "on trial",
}
DEFERRAL = timedelta(days=30)
LONGEST_REASON = 500
_COMMAND = re.compile(r"^ {0,3}/sdo\b", re.IGNORECASE | re.MULTILINE)
_ANSWER = re.compile(r"(\w+)\s+(P\d+)\b[\s:,.–—-]*(.*)", re.IGNORECASE | re.DOTALL)  # noqa: RUF001
_DATE = re.compile(r"(?i)(?:(?:until|till|on|to)\s+)?(\d+[-/.]\d+[-/.]\d+)[\s:,.–—-]*(.*)")  # noqa: RUF001
_OTHER_TIME = re.compile(
    r"(?i)(?:until|till|for|to)?\s*(?:\d|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d)"
)


class UnclearError(SdoError):
    """Its message goes back to the person who answered."""


def commands_in(text: str) -> Iterator[str]:
    """A reason runs to the next command, or to what a reply by mail quotes."""
    for command in _COMMAND.split(text)[1:]:
        yield " ".join(re.split(r"(?m)^>", command)[0].split())


def understood(command: str, comment: Comment, proposals: Mapping[str, Proposal]) -> tuple[Proposal, Decision]:
    match = _ANSWER.fullmatch(command)
    if not match or match[1].lower() not in VERBS:
        raise UnclearError(f"Write `/sdo VERB P1 REASON`, where VERB is one of {', '.join(VERBS)}.")
    state, name, why = VERBS[match[1].lower()], match[2].upper(), match[3]
    if name not in proposals:
        raise UnclearError(f"There is no proposal {name}.")
    if re.match(r"(?i)(?:and |& )?P\d+\s*(?:$|[,:]|and P\d|P\d)", why):
        raise UnclearError("Give each proposal a line of its own.")
    proposal, until = proposals[name], None
    if state in ("deferred", "watched"):
        until, why = _dated(why, comment.at.date())
    if state == "watched" and not (until and why):
        raise UnclearError(f"A watch needs a date and a reason: `/sdo watch {name} YYYY-MM-DD REASON`.")
    if state == "rejected" and not why:
        raise UnclearError(f"Say why, for later runs to learn from: `/sdo reject {name} REASON`.")
    if proposal.state == "on trial":
        raise UnclearError(f"{name} is on trial. To stop that, close its pull request or delete its file.")
    if proposal.state == state == "accepted":
        raise UnclearError(f"{name} is already accepted.")
    if state == "on trial" and not proposal.idea.terms:
        raise UnclearError(f"{name} holds no advice to try. You can add a trial of your own in {FOLDER}/.")
    until = until or (comment.at.date() + DEFERRAL if state == "deferred" else None)
    return proposal, Decision(state=state, by=comment.author, at=comment.at, why=clip(why, LONGEST_REASON), until=until)


def _dated(words: str, today: date) -> tuple[date | None, str]:
    match = _DATE.fullmatch(words)
    if not (match or _OTHER_TIME.match(words)):
        return None, words
    try:
        day = date.fromisoformat(match[1] if match else "")
    except ValueError:
        raise UnclearError(f"Write the date as YYYY-MM-DD, such as {today + DEFERRAL}.") from None
    if day <= today:
        raise UnclearError(f"{day} is not in the future.")
    return day, match[2] if match else ""
