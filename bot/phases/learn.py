"""Keeps what an incident taught: its post-mortem in a kb/ pull request, and the last healthy revision."""

import logging
from posixpath import basename

from bot.knowledge import operations, postmortems
from bot.phases.monitor import digest
from bot.phases.turn import Turn
from bot.reports.templating import render
from bot.reports.threads import Post, title

log = logging.getLogger(__name__)


def learn(turn: Turn) -> None:
    home, record, key = turn.home, turn.situation.record, turn.situation.app.key
    incident = home.incident(record.unlearned[0])
    # While one is open it takes the next post-mortem too: two would conflict over operations.md.
    previous = turn.services.forge.find_pull(home.name, record.knowledge_branch) if record.knowledge_branch else None
    still_open = previous is not None and previous.state == "open"
    branch = record.knowledge_branch if record.knowledge_branch and still_open else f"sdo/kb/{incident.id}"
    home.refresh(max_age=0)
    commit = home.repository.resolve(f"refs/heads/{branch}") or home.head
    shelf, path = home.shelf(key, commit), postmortems.path_of(incident)
    if shelf.read(path) is None:
        page = turn.gate.redacted(postmortems.write(incident, incident.proposals[-1]))
        known = shelf.postmortems() | {basename(path): postmortems.read_facts(page.encode(), path)}
        files = {path: page}
        try:
            files[shelf.operations_path] = operations.summarise(key.name, known, shelf.operations())
        except postmortems.DamagedError as error:
            log.warning("%s is left as it is: %s", shelf.operations_path, error)
        message = title(key.name, f"Record how {incident.symptoms[0].resource} was repaired")
        commit = home.repository.commit(commit, files, message, turn.situation.now)
    merged = set(home.shelf(key).pages())
    paths = [page for page in home.shelf(key, commit).pages() if page not in merged or page == shelf.operations_path]
    body = render("knowledge/pull_request.md", application=key.name, paths=paths)
    post = Post(title(key.name, "Update kb/ after " + ("repairs" if still_open else "a repair")), body)
    thread = turn.gate.pull(home.name, branch=branch, base=home.branch, commit=commit, post=post)
    if still_open and thread.state != "open":
        return  # Merged or closed just now, without this post-mortem: the next turn starts a new one.
    turn.save(None, f"post-mortem proposed: {thread.url}", unlearned=record.unlearned[1:], knowledge_branch=branch)


def record_healthy(turn: Turn) -> None:
    situation = turn.situation
    assert situation.wellbeing.settled is not None
    turn.home.note_healthy(situation.app.key, situation.wellbeing.settled)
    ill = {symptom.resource for symptom in situation.wellbeing.seen}
    dismissed = tuple(resource for resource in situation.record.dismissed if resource in ill)
    if dismissed != situation.record.dismissed:
        turn.save(
            None, "well again; watching all of it", dismissed=dismissed, dismissed_as=digest(turn.view, dismissed)
        )
