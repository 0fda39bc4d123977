"""The operations on issues and their comments, which serve pull requests too."""

from bot.domain.values import Json
from lab.github import views
from lab.github.calls import Call, Handler, RefusalError, invalid
from lab.github.pushes import announce
from lab.github.records import Issue, Pull, Text, now


def list_issues(call: Call) -> list[Json]:
    since = call.parameters.get("since", "")
    threads = call.listed(call.repo.threads)
    return [views.issue(call.repo, thread) for thread in threads if thread.updated_at >= since]


def create(call: Call) -> Json:
    number = len(call.repo.threads) + 1
    issue = Issue(number=number, author=call.login, title=call.fields["title"], body=call.body())
    call.repo.threads.append(issue)
    return views.issue(call.repo, issue)


def update(call: Call, thread: Issue) -> Json:
    call.require_write(unless_author=thread.author)
    state = call.fields.get("state", thread.state)
    if state != thread.state and isinstance(thread, Pull) and thread.merged_by:
        raise invalid("state cannot be changed. The pull request has been merged.")
    thread.body, thread.assignees = call.body(thread.body), call.fields.get("assignees", thread.assignees)
    thread.title, thread.updated_at = call.fields.get("title", thread.title), now()
    if state != thread.state:
        thread.closed_at = now() if state == "closed" else None
        if isinstance(thread, Pull):
            announce(call.repo, call.webhooks, call.login, "closed" if thread.closed_at else "reopened", thread)
    return views.issue(call.repo, thread)


def create_comment(call: Call) -> Json:
    thread, comment = call.issue(), Text(author=call.login, body=_said(call))
    thread.comments.append(comment)
    return _announce_comment(call, "created", thread, comment)


def update_comment(call: Call) -> Json:
    for thread in call.repo.threads:
        for comment in thread.comments:
            if comment.id == call.parameters["comment_id"]:
                call.require_write(unless_author=comment.author)
                changes = {"body": {"from": comment.body}}
                comment.body, comment.updated_at = _said(call), now()
                return _announce_comment(call, "edited", thread, comment, changes=changes)
    raise RefusalError(404, "Not Found")


def _said(call: Call) -> str:
    if not call.body().strip():
        raise invalid("Body cannot be blank")
    return call.body()


def _announce_comment(call: Call, action: str, thread: Issue, comment: Text, **extra: Json) -> Json:
    thread.updated_at = now()
    view = views.comment(call.repo, comment)
    fields = {"issue": views.issue(call.repo, thread), "comment": view, **extra}
    call.webhooks.emit(call.repo, call.login, f"issue-comment/{action}", fields)
    return view


HANDLERS: dict[str, Handler] = {
    "issues/list-for-repo": list_issues,
    "issues/create": create,
    "issues/get": lambda call: views.issue(call.repo, call.issue()),
    "issues/update": lambda call: update(call, call.issue()),
    "issues/list-comments": lambda call: [views.comment(call.repo, text) for text in call.issue().comments],
    "issues/create-comment": create_comment,
    "issues/update-comment": update_comment,
}
