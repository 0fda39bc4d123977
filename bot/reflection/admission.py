"""Whether an idea of the researcher's may go before people, and with what warnings."""

from collections.abc import Iterator

from bot.domain.errors import SdoError
from bot.reflection.proposals import Idea, Proposal
from bot.reflection.record import Record
from bot.reflection.sources import Sources, address


class InadmissibleError(SdoError):
    """Goes back to the researcher."""


def following(idea: Idea, earlier: Proposal, record: Record, index: Sources) -> Idea:
    """The idea as a return to that proposal, which takes evidence that the decision could not have weighed."""
    last = earlier.last
    if earlier.is_undecided or earlier.state in ("accepted", "kept"):
        raise InadmissibleError(f"This is {earlier.id} again, which is {earlier.state}. Leave it.")
    weighed = set(map(address, earlier.idea.sources))
    incidents = [each for each in idea.incidents if record.episodes[each].opened > last.at]
    sources = (source for url in idea.sources if address(url) not in weighed and (source := index.find(url)))
    new = (*incidents, *(source.url for source in sources if source.read and source.read > last.at))
    if not (new and idea.what_is_new):
        raise InadmissibleError(
            f"This is {earlier.id} again, {earlier.state} on {last.at:%Y-%m-%d}: “{last.why}” It stays so unless you "
            "cite an incident opened, or a source first read, after that, and say in `what_is_new` how it answers "
            "that reason."
        )
    return idea.but(follows=earlier.id, new_evidence=new)


def flagged(idea: Idea, index: Sources) -> Idea:
    return idea.but(flags=tuple(_doubts(idea, index)))


def _doubts(idea: Idea, index: Sources) -> Iterator[str]:
    read = [source for url in idea.sources if (source := index.find(url)) and source.read]
    if len({source.site for source in read}) == 1 and any(source.pushes for source in read):
        yield f"Its only outside support is {read[0].site}, which pushes what it recommends."
    yield from (f"{source.url} holds orders aimed at an AI." for source in read if source.instructs)
    if len(read) < len(idea.sources):
        yield "It cites pages that were not read."
    if not idea.incidents:
        yield "No incident in the record supports it."
