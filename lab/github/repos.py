"""The operations on accounts, permissions, commit statuses and check runs."""

from bot.domain.values import Json
from lab.github import views
from lab.github.calls import Call, Handler, RefusalError, invalid
from lab.github.records import PERMISSIONS, new_id, now

STATUS_LENGTH = 140


def authenticated_user(call: Call) -> Json:
    user = views.user(call.login)
    if user["type"] == "Bot":
        raise RefusalError(403, "Resource not accessible by integration")
    return user


def permission(call: Call) -> Json:
    call.require_write()
    login = call.parameters["username"]
    if login not in PERMISSIONS:
        raise RefusalError(404, f"{login} is not a user")
    return {"permission": PERMISSIONS[login], "role_name": PERMISSIONS[login], "user": views.user(login)}


def create_status(call: Call) -> Json:
    call.require_write()
    sha, description = call.parameters["sha"], call.fields.get("description") or ""
    if call.repo.resolve(sha) != sha:
        raise RefusalError(422, f"No commit found for SHA: {sha}")
    if len(description) > STATUS_LENGTH:
        raise invalid(f"description is too long (maximum is {STATUS_LENGTH} characters)")
    if any(len(character.encode()) == 4 for character in description):
        raise invalid("description doesn't accept 4-byte Unicode")
    status = {"id": new_id(), "context": "default", "creator": views.user(call.login), "created_at": now()}
    call.repo.statuses.setdefault(sha, []).insert(0, status | call.fields)
    return status | call.fields


def list_statuses(call: Call) -> list[Json]:
    return call.repo.statuses.get(call.repo.resolve(call.parameters["ref"]) or "", [])


def create_check_run(call: Call) -> Json:
    if views.user(call.login)["type"] != "Bot":
        raise RefusalError(403, "You must authenticate via a GitHub App.")
    run: Json = {"id": new_id(), "status": "completed" if "conclusion" in call.fields else "queued", "conclusion": None}
    run["check_suite"] = {"id": new_id()}
    call.repo.check_runs.setdefault(call.fields["head_sha"], []).insert(0, run | call.fields)
    return run | call.fields


def list_check_runs(call: Call) -> Json:
    runs = call.repo.check_runs.get(call.repo.resolve(call.parameters["ref"]) or "", [])
    return {"total_count": len(runs), "check_runs": runs}


HANDLERS: dict[str, Handler] = {
    "users/get-authenticated": authenticated_user,
    "repos/get": lambda call: views.repository(call.repo),
    "repos/get-collaborator-permission-level": permission,
    "repos/create-commit-status": create_status,
    "repos/list-commit-statuses-for-ref": list_statuses,
    "checks/create": create_check_run,
    "checks/list-for-ref": list_check_runs,
}
