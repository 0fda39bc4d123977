"""Git over HTTP, by handing the request to `git http-backend`. Anyone may read; writers may push."""

from fastapi import Request, Response

from bot.adapters.git import git
from lab.github.pushes import following_refs
from lab.github.records import may_write
from lab.github.repository import Repository
from lab.github.webhooks import Webhooks

ROUTE = r"/(?P<repository>[^/]+/[^/]+?)(?:\.git)?(?P<service>/info/refs|/git-(?:upload|receive)-pack)"


def serve(
    repo: Repository, webhooks: Webhooks, service: str, request: Request, content: bytes, login: str | None
) -> Response:
    pushing = "git-receive-pack" in (service[1:], request.query_params.get("service"))
    if not login and (pushing or "Authorization" in request.headers):
        return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
    if not (pushing and login):
        return _backend(repo, service, request, content, "")
    if not may_write(login):
        return Response(f"Permission to {repo.name}.git denied to {login}.", 403, media_type="text/plain")
    with following_refs(repo, webhooks, login):
        return _backend(repo, service, request, content, login)


def _backend(repo: Repository, service: str, request: Request, content: bytes, pusher: str) -> Response:
    variables = {
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROJECT_ROOT": str(repo.folder),
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": service,
        "QUERY_STRING": request.url.query,
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": pusher,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(content)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    output = git(repo.folder, "http-backend", input=content, env=variables, check=False).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(body, int(headers.pop("Status", "200").split()[0]), headers)
