"""Trials. The two pull requests under policies/ are made only here: the one that a person asks for, and its undo."""

from collections.abc import Iterator
from contextlib import suppress

from bot.domain.errors import NotFoundError
from bot.domain.forge import Thread
from bot.knowledge.outbox import SKIP, digest
from bot.manifests import yaml
from bot.phases.reflect_books import Books
from bot.policy.trials import FOLDER, Trials
from bot.reflection.ledger import Ledger
from bot.reflection.proposals import SDO, Decision, Proposal, State
from bot.reflection.record import Record
from bot.reflection.trials import Trial, followed
from bot.reports.templating import render
from bot.reports.threads import Post, title


def offer(books: Books, proposal: Proposal, decision: Decision) -> Thread:
    """The file holds the terms that the person was shown, and nothing else."""
    assert proposal.idea.terms is not None
    path, terms = f"{FOLDER}/{proposal.id}.yaml", proposal.idea.terms.model_dump(mode="json")
    text = (
        f"# {SKIP}\n# The repair agent has this advice until the file is deleted.\n{yaml.dump({'format': 1, **terms})}"
    )
    body = render("reports/reflection/trial.md", proposal=proposal, decision=decision, path=path)
    return _pull(books, proposal.key, path, text, Post(title(f"Try {proposal.id}", proposal.idea.title), body))


def follow(books: Books, record: Record, merged: Trials) -> Ledger:
    """The ledger with every trial as it stands now."""
    ledger, trials = books.ledger, []
    for old in (*ledger.trials, *_started(books, merged)):
        # A file that someone has mistyped is not a trial that they have ended.
        trial = followed(old, record, old.terms if old.path in merged.damaged else merged.terms.get(old.path))
        if trial.outcome and not old.outcome and merged.terms.get(trial.path, trial.terms) == trial.terms:
            ledger = _deciding(books, ledger, trial.name, trial.outcome, trial.result)
            if trial.outcome != "kept" and trial.path in merged.terms and not books.services.dry_run:
                trial = trial.but(undo=_undo(books, trial).url)
        trials.append(trial)
    for proposal in ledger.proposals:
        if proposal.state == "on trial" and _abandoned(books, proposal, trials, merged):
            ledger = _deciding(books, ledger, proposal.id, "open", "Its trial never started.")
    return ledger.but(trials=tuple(trials))


def _started(books: Books, merged: Trials) -> Iterator[Trial]:
    latest = {trial.path: trial for trial in books.ledger.trials}
    for path, terms in merged.terms.items():
        commit, last = books.home.repository.log(books.home.head, paths=[path], limit=1)[0], latest.get(path)
        if not (last and last.terms == terms and (last.outcome in (None, "kept") or last.commit == commit.sha)):
            yield Trial(path=path, terms=terms, commit=commit.sha, started=commit.at)


def _deciding(books: Books, ledger: Ledger, name: str, state: State, why: str) -> Ledger:
    """People may add a trial that no proposal led to."""
    proposal = ledger.by_id.get(name)
    if proposal is None or proposal.state != "on trial":
        return ledger
    return ledger.with_proposal(proposal.after(Decision(state=state, by=SDO, at=books.now, why=why)))


def _abandoned(books: Books, proposal: Proposal, trials: list[Trial], merged: Trials) -> bool:
    running = any(trial.name == proposal.id and not trial.outcome for trial in trials)
    if running or f"{FOLDER}/{proposal.id}.yaml" in merged.damaged or proposal.last.thread is None:
        return False
    with suppress(NotFoundError):
        pull = books.services.forge.thread(proposal.last.thread)
        # One that was merged since this run fetched is for the next run to find.
        return pull.state == "closed" or books.home.repository.is_ancestor(pull.merge_commit or "", books.home.head)
    return True


def _undo(books: Books, trial: Trial) -> Thread:
    post = Post(
        title(f"End the trial {trial.name}", str(trial.outcome)), render("reports/reflection/undo.md", trial=trial)
    )
    return _pull(books, f"undo-{digest(trial.key)[:7]}", trial.path, None, post)


def _pull(books: Books, name: str, path: str, text: str | None, post: Post) -> Thread:
    home, branch = books.home, f"sdo/trial/{name}"
    # A run that was stopped may have pushed it, and people may have edited it since.
    commit = home.repository.resolve(f"refs/heads/{branch}")
    commit = commit or home.repository.commit(home.head, {path: text}, post.title, books.now)
    return books.gate.pull(home.name, branch=branch, base=home.branch, commit=commit, post=post)
