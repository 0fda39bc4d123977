"""What a merge alone will not bring about."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.domain.candidates import Candidate
from bot.domain.resources import Rendering
from bot.domain.values import dig
from bot.rehearsal.waves import hooks


def changes_only_hooks(candidate: Candidate, after: Rendering) -> bool:
    """Argo CD leaves hooks out of its comparison, so it calls such a change Synced without running it."""
    return bool(candidate.changes) and all(hooks(after.get(change.resource, {})) for change in candidate.changes)


def follow_ups(case: Case, candidate: Candidate, after: Rendering) -> Iterator[str]:
    app = case.view.app
    if app.sync == "Synced" and changes_only_hooks(candidate, after):
        yield f"A change to a hook alone starts no sync. Be ready to run `argocd app sync {app.key}` afterwards."
    for resource, pod in dict.fromkeys((s.resource, s.pod) for s in case.symptoms if s.pod):
        spec = dig(after.get(resource), "spec")
        in_order = resource.kind == "StatefulSet" and dig(spec, "podManagementPolicy") != "Parallel"
        if in_order and any(c.resource == resource and c.path[:2] == ("spec", "template") for c in candidate.changes):
            yield (
                "Kubernetes does not replace a StatefulSet's broken pod, even with the fix. Be ready to run "
                f"`kubectl delete pod {pod} -n {resource.namespace}` once Argo CD has synced."
            )
