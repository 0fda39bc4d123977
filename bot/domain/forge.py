"""What lives on a forge, in terms that GitHub, Gitea and a plain checkout share."""

from datetime import datetime
from typing import Literal

from pydantic import Field, SecretStr

from bot.domain.values import Value

ThreadKind = Literal["pull", "issue"]
StatusState = Literal["success", "failure"]
STATUS_CONTEXT = "sdo/judge"


class Remote(Value):
    """How git reaches a repository."""

    url: str
    authorization: SecretStr | None = Field(None, description="The value of the HTTP header.")


class ThreadRef(Value):
    repository: str
    kind: ThreadKind
    number: int


class Thread(Value):
    """A pull request or an issue."""

    ref: ThreadRef
    url: str
    title: str
    body: str
    state: Literal["open", "merged", "closed"]
    head: str | None = Field(None, description="A pull request's newest commit.")
    merge_commit: str | None = Field(None, description="Once merged: the base branch's commit after it.")
    base: str | None = Field(None, description="The branch that a pull request is for.")
    author: str | None = Field(None, description="Of a pull request.")
    from_fork: bool = False


class Comment(Value):
    id: int = Field(description="Unique among the thread's comments of its kind.")
    kind: Literal["comment", "review", "line"] = "comment"
    author: str
    own: bool = Field(description="Whether SDO's account wrote it.")
    body: str
    at: datetime
    path: str | None = None
    line: int | None = None


class Commit(Value):
    sha: str
    author: str
    at: datetime
    subject: str
    body: str = ""
