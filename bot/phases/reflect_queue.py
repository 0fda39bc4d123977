"""The review queue: one issue that lists the open proposals, and the answers that people give there."""

import logging
from contextlib import suppress

from bot.domain.errors import NotFoundError, PermanentError
from bot.domain.forge import Comment, Thread, ThreadRef
from bot.phases import reflect_trials
from bot.phases.commands import from_writers, spoken
from bot.phases.reflect_books import Books
from bot.reflection import answers
from bot.reflection.ledger import Ledger, Queue
from bot.reflection.proposals import Decision, Proposal
from bot.reports.templating import render
from bot.reports.threads import Post, title

log = logging.getLogger(__name__)
TITLE = "SDO: proposals to review"


def hear(books: Books) -> None:
    """A comment is noted only after all that it asks for is done, and all of that can be done twice."""
    queue = books.ledger.queue

    def unheard(_: ThreadRef, comment: Comment) -> bool:
        return comment.id not in queue.heard and any(answers.commands_in(spoken(comment.body)))

    for ref, comment in from_writers(books.services.forge, [queue.issue], unheard):
        ledger, outcomes = _answered(books, comment)
        books.gate.comment(ref, f"answer-{comment.id}", render("reports/reflection/reply.md", outcomes=outcomes))
        heard = ledger.queue.but(heard=(*ledger.queue.heard, comment.id))
        books.save(ledger.but(queue=heard), f"hear {comment.author}")


def show(books: Books) -> str | None:
    """Bring the issue up to date, and give its address. One that people closed is replaced only for something new."""
    ledger, queue = books.ledger, books.ledger.queue
    post, thread = Post(TITLE, render("reports/reflection/queue.md", ledger=ledger)), _open_issue(books)
    if thread:
        books.gate.describe(thread, post, queue.key)
    elif unseen := [proposal for proposal in ledger.open if proposal.key not in queue.shown]:
        queue, since = Queue(number=queue.number + 1), min(proposal.last.at for proposal in unseen)
        thread = books.gate.issue(books.home.name, key=queue.key, since=since, post=post)
    else:
        return None
    shown = tuple(proposal.key for proposal in ledger.open)
    books.save(ledger.but(queue=queue.but(issue=thread.ref, shown=shown)), "show the queue")
    return thread.url


def _open_issue(books: Books) -> Thread | None:
    with suppress(NotFoundError):
        if (ref := books.ledger.queue.issue) and (thread := books.services.forge.thread(ref)).state == "open":
            return thread
    return None


def _answered(books: Books, comment: Comment) -> tuple[Ledger, list[tuple[str, Proposal | str]]]:
    ledger, outcomes = books.ledger, list[tuple[str, Proposal | str]]()
    for command in answers.commands_in(books.gate.redacted(spoken(comment.body))):
        try:
            proposal, decision = answers.understood(command, comment, ledger.by_id)
            thread = _opened_for(books, proposal, decision)
        except (answers.UnclearError, PermanentError) as error:  # One answer must not hold up the others.
            outcomes.append((command, str(error)))
        else:
            decided = proposal.after(decision.but(thread=thread.ref, url=thread.url) if thread else decision)
            ledger = ledger.with_proposal(decided)
            outcomes.append((command, decided))
            log.info("%s is %s, by %s", decided.id, decided.state, comment.author)
    return ledger, outcomes


def _opened_for(books: Books, proposal: Proposal, decision: Decision) -> Thread | None:
    if decision.state == "on trial":
        return reflect_trials.offer(books, proposal, decision)
    if decision.state != "accepted":
        return None
    body = render("reports/reflection/accepted.md", proposal=proposal, decision=decision)
    post = Post(title(proposal.id, proposal.idea.title), body)
    issue = books.gate.issue(books.home.name, key=f"accepted-{proposal.key}", since=decision.at, post=post)
    books.gate.assign(issue.ref, decision.by)
    return issue
