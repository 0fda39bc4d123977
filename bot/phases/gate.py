"""Every write to the forge passes here. Each is redacted, and can be repeated without a second effect."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.domain.candidates import Verdict
from bot.domain.errors import PermanentError, SdoError
from bot.domain.forge import Comment, StatusState, Thread, ThreadRef
from bot.phases.services import ForgeServices
from bot.policy.policies import Policies
from bot.reports.markdown import shortened, still_inert
from bot.reports.threads import Post, status_description

log = logging.getLogger(__name__)
LONGEST_BODY = 60_000  # GitHub refuses more than 65,536 characters.
CLOCK_SKEW = timedelta(hours=1)
MARKER = "<!-- sdo:"
PAUSED = "SDO is paused, by SDO_PAUSED or by `paused` in policies/applications.yaml."


class DryRunStop(Exception):  # noqa: N818 - an exit, not an error
    """A dry run has reached the first thing that people would see."""

    def __init__(self, post: Post) -> None:
        self.post = post


class Gate:
    def __init__(self, services: ForgeServices) -> None:
        self._forge, self._repositories = services.forge, services.repositories
        self._redact, self._dry_run = services.redactor.text, services.dry_run
        self._chat, self._paused = services.chat, services.paused

    def push(self, repository: str, commit: str, ref: str) -> None:
        if not self._dry_run:
            self._repositories[repository].push(commit, ref)

    def signed(self, repository: str, commit: str) -> str:
        """The id that `commit` will have in a pull request, and so the one for a verdict to name."""
        return commit if self._dry_run else self._repositories[repository].signed(commit)

    def redacted(self, page: str) -> str:
        """For text of SDO's own that is about to be committed."""
        return self._redact(page)

    def pull(self, repository: str, *, branch: str, base: str, commit: str, post: Post) -> Thread:
        """The branch's pull request, holding `commit`. One that people have closed or merged is left as it is."""
        title, body = self._prepared(post, "pull")
        thread = self._forge.find_pull(repository, branch)
        if thread and thread.state != "open":
            return thread
        self.push(repository, self.signed(repository, commit), f"refs/heads/{branch}")
        if thread is None:
            return self._forge.open_pull(repository, branch=branch, base=base, title=title, body=body)
        return self._updated(thread, title, body)

    def issue(self, repository: str, *, key: str, since: datetime, post: Post) -> Thread:
        title, body = self._prepared(post, key)
        thread = self.find_issue(repository, key, since)
        if thread is None:
            return self._forge.open_issue(repository, title=title, body=body)
        return self._updated(thread, title, body)

    def find_issue(self, repository: str, key: str, since: datetime) -> Thread | None:
        return self._forge.find_issue(repository, _marker(key), since - CLOCK_SKEW)

    def comment(self, ref: ThreadRef, key: str, text: str) -> None:
        """One comment for each key, edited in place."""
        _, body = self._prepared(Post("", text), key)
        existing = keyed(self._forge.comments(ref), key)
        if existing is None:
            self._forge.add_comment(ref, body)
        elif existing.body.strip() != body:
            self._forge.edit_comment(ref, existing.id, body)

    def reply(self, ref: ThreadRef, command: str, text: str) -> None:
        self.comment(ref, f"answer:{command}", text)

    def status(self, repository: str, verdict: Verdict) -> None:
        state: StatusState = "failure" if verdict.level == "failed" else "success"
        try:
            self._forge.set_status(repository, verdict.commit, state, status_description(verdict))
        except PermanentError as error:  # The comment says it all; the incident must not hang on this.
            log.warning("No commit status was set: %s", error)

    def describe(self, thread: Thread, post: Post, key: str = "pull") -> None:
        self._updated(thread, *self._prepared(post, key))

    def assign(self, ref: ThreadRef, login: str) -> None:
        try:
            self._forge.assign(ref, login)
        except PermanentError as error:  # The issue names them anyway.
            log.warning("The issue was not assigned to %s: %s", login, error)

    def request_review(self, ref: ThreadRef, reviewer: str) -> None:
        try:
            self._forge.request_review(ref, reviewer)
        except PermanentError as error:  # A CODEOWNERS file may name someone who has left.
            log.warning("%s was not asked for a review: %s", reviewer, error)

    def acknowledge(self, ref: ThreadRef, comment: Comment) -> None:
        try:
            if not self._dry_run:
                self._forge.acknowledge(ref, comment)
        except PermanentError as error:  # The answer follows anyway.
            log.warning("A command got no reaction: %s", error)

    def merge(self, ref: ThreadRef, head: str) -> None:
        if not self._dry_run:
            self._forge.merge(ref, head)

    def announce(self, text: str, url: str) -> None:
        """Chat cannot be asked what it has been told, so a message is never sent again."""
        try:
            if self._chat and not self._dry_run:
                self._chat.send(self._redact(text), url)
        except SdoError as error:
            log.warning("Chat was not told: %s", error)

    def close(self, ref: ThreadRef, reason: str) -> None:
        self.comment(ref, "closed", reason)
        self._forge.close(ref)

    def close_as_asked(self, ref: ThreadRef) -> None:
        """With no mark of SDO's, so that it counts as a person's decision."""
        if not self._dry_run:
            self._forge.close(ref)

    def _prepared(self, post: Post, key: str) -> tuple[str, str]:
        title = self._redact(post.title)
        text = shortened(still_inert(post.body, self._redact(post.body)).strip(), LONGEST_BODY)
        if self._dry_run:
            raise DryRunStop(Post(title, text))
        if self._paused:
            raise PermanentError(PAUSED)
        return title, f"{_marker(key)}\n{text}"

    def _updated(self, thread: Thread, title: str, body: str) -> Thread:
        if (thread.title, thread.body.strip()) != (title, body):
            self._forge.edit(thread.ref, title=title, body=body)
        return thread


def refuse_if_paused(policies: Policies) -> None:
    """For work that a person asks for, before it spends or writes anything."""
    if policies.paused:
        raise PermanentError(PAUSED)


def written_by_sdo(comment: Comment) -> bool:
    """The account alone does not tell: SDO may run with a person's token."""
    return comment.own and comment.body.startswith(MARKER)


def closed_by_sdo(comments: Iterable[Comment]) -> bool:
    return keyed(comments, "closed") is not None


def keyed(comments: Iterable[Comment], key: str) -> Comment | None:
    return next((comment for comment in comments if comment.own and comment.body.startswith(_marker(key))), None)


def _marker(key: str) -> str:
    return f"{MARKER}{key} -->"
