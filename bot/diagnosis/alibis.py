"""Whether the evidence clears what has changed. There is no rule for any one kind of outage.

A change is cleared if what does not answer is something that it left alone, or if the last healthy revision fails
in the same way. Whatever else the evidence does not implicate is cleared only by other applications failing alike.
"""

import json
import re

from bot.diagnosis.case import Case, Comparison
from bot.diagnosis.logs import TROUBLE
from bot.diagnosis.suspects import ECHOED, POSSIBLE, Suspect
from bot.diagnosis.topology import Topology
from bot.diagnosis.view import WORKLOADS
from bot.domain.docket import Alibi, digest
from bot.domain.resources import FieldChange, Rendering
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import dig
from bot.manifests.diff import holds

# Who complains: the API server or Argo CD; the kubelet or the scheduler; the program.
BY_THE_API = (Ailment.POD_REFUSED, Ailment.SYNC_FAILED, Ailment.ERROR_CONDITION)
BY_THE_NODE = (Ailment.IMAGE_PULL, Ailment.CANNOT_START, Ailment.UNSCHEDULABLE)
BY_THE_PROGRAM = (Ailment.CRASH_LOOP, Ailment.NEVER_READY)
COMPARABLE = (*BY_THE_API, *BY_THE_NODE, *BY_THE_PROGRAM, Ailment.CHECK_FAILED, Ailment.DEGRADED)
LONGEST = 400

_UNRESOLVED = (
    r"no such host|name resolution|not known|ENOTFOUND|EAI_AGAIN|UnknownHost|not (?:resolve|translate)|misbehaving"
)
_RESOLVER_FAILS = re.compile(r"(?i)temporary failure in name resolution|EAI_AGAIN|server misbehaving|:53: .*timeout")
UNANSWERED = re.compile(
    rf"(?i){_UNRESOLVED}|connection ?(?:reset|refused)|ECONN(?:RESET|REFUSED)|ETIMEDOUT|no route to|no endpoints avail"
    r"|(?:i/o|handshake|gateway|connect(?:ion)?) time(?:d )?-?out|deadline exceeded|unreachable|unavailable|bad gateway"
    r"|internal server error|too ?many ?(?:requests|connections|clients)|node is not ready|kubernetes\.io/not-ready"
    r"|were unschedulable|failed calling webhook"
)
# From a kubelet these would say little. From a program that names its peer, they are enough.
_UNREACHED = re.compile(rf"{UNANSWERED.pattern}|timed? ?out|(?:not|n't|unable to|failed to) (?:connect|reach)")
_HOST = re.compile(r"(?://|\blookup |\btcp )([\w.\-]*\w(?::\d+)?)")
_DENIED = re.compile(r"denied (?:the )?request")  # By an admission policy or webhook.
_MISSING = re.compile(r'"([\w.\-]+)" not found')
_NAME = re.compile(r"[\w.\-]*\w(?::\d+)?")
_PARTICULAR = re.compile(r"""(["'`]).*?\1|\S*(?:\d|\w[./\-]\w)\S*""")
# What one program is given. None of it decides where a pod runs, what it may reach or what it may mount.
_PLAIN = re.compile(
    r"data\b|metadata\.|spec\.replicas|.*[cC]ontainers\[[^]]*]\.(?:env|image$|args|command|resources|\w+Probe)"
)


def alibi(case: Case) -> Alibi:
    comparison = case.comparison
    if comparison is None or case.broken is None or case.findings:
        return Alibi()
    hearings = [_Hearing(case, comparison, case.broken, symptom) for symptom in case.symptoms]
    verdicts = [hearing.alibi() for hearing in hearings]
    # A symptom that follows from another has no suspect of its own.
    unexplained = [
        s for hearing, verdict in zip(hearings, verdicts, strict=True) if not verdict.reason for s in hearing.suspects
    ]
    if any(suspect.weight > POSSIBLE + ECHOED for suspect in unexplained):
        return Alibi()
    signs = tuple(sorted({sign for verdict in verdicts for sign in verdict.signs}))
    complaint = next((case.redactor.text(each.complaint) for each in hearings if each.complaint), "")[-LONGEST:]
    if unexplained:
        return Alibi(signs=signs, complaint=complaint)
    best = max(verdicts, key=lambda verdict: (verdict.certain, bool(verdict.reason), verdict.witness), default=Alibi())
    return best.but(signs=signs, complaint=complaint, reason=case.redactor.text(best.reason))


class _Hearing:
    def __init__(self, case: Case, comparison: Comparison, broken: Rendering, symptom: Symptom) -> None:
        self._case, self._symptom, self._changes = case, symptom, comparison.changes
        self._ends = comparison.rendering, broken
        self.suspects: list[Suspect] = [suspect for suspect in comparison.suspects if suspect.symptom == symptom]
        self._pod = next((pod for pod in case.view.pods if pod.id.name == symptom.pod), None)
        self._image: str = self._pod.spec_of(symptom.container or "").get("image", "") if self._pod else ""
        self.complaint = ""
        self._plain = all(map(_is_plain, self._changes))

    def alibi(self) -> Alibi:
        ailment = self._symptom.ailment
        if ailment not in COMPARABLE:
            return Alibi()
        event = self._pod and self._case.view.latest_event(self._pod.manifest, "Failed", "NodeNotReady", "Started")
        message = self._symptom.message
        if event and event["reason"] == "NodeNotReady" and self._plain:
            return Alibi(signs=("node",), witness=True, certain=True, reason="Its node is not ready.")
        if ailment in BY_THE_PROGRAM:
            return self._of_the_program()
        if ailment is Ailment.IMAGE_PULL and message.count(": ") < 2 and self._pod:  # A bare back-off says no more.
            pull = self._case.view.latest_event(self._pod.manifest, "Failed", saying="Failed to pull")
            message = dig(pull, "message", default=message)
        self.complaint, signs = message, (self._shape(message),)
        # A tag may be any word.
        wording = message.replace(self._image.rpartition(":")[2], "") if ailment is Ailment.IMAGE_PULL else message
        if UNANSWERED.search(wording) and (supplier := self._same_supplier(message)):
            return Alibi(signs=signs, witness=True, certain=True, reason=f"{_silence(supplier, message)}.")
        missing = _MISSING.search(message)
        if missing and self._is_bystander() and missing[1] in self._names(0) and missing[1] not in str(self._changes):
            return Alibi(signs=signs, witness=True, reason=f"`{missing[1]}` is missing, and no change concerns it.")
        is_refusal = ailment is Ailment.POD_REFUSED or _DENIED.search(message)
        if is_refusal and self._is_bystander() and self._only_adjusts():
            return Alibi(signs=signs, witness=True, reason="The API server's refusal names nothing that has changed.")
        unconcerned = ailment in (*BY_THE_API, *BY_THE_NODE) and self._plain and not self.suspects
        return Alibi(signs=signs, witness=unconcerned or not self._changes)

    def _same_supplier(self, message: str) -> str | None:
        """What Kubernetes is waiting for, if the last healthy revision relied on it too."""
        if self._symptom.ailment is Ailment.IMAGE_PULL:
            image = self._image
            known = re.findall(r'"image": "([^"]*)"', json.dumps(list(self._ends[0].values()), default=str))
            return f"The registry `{_registry(image)}`" if image and _registry(image) in map(_registry, known) else None
        if self._symptom.ailment in BY_THE_NODE:
            return "Something that its node relies on" if self._is_bystander() else None
        hosts = _HOST.findall(message)
        new = self._names(1) - self._names(0)
        changed = {change.resource.name for change in self._changes if change.resource != self._symptom.resource}
        touched = any({host, host.partition(":")[0]} & new or host.partition(".")[0] in changed for host in hosts)
        rewired = any("Webhook" in change.resource.kind for change in self._changes)
        return f"`{hosts[0]}`" if hosts and not (touched or rewired) else None

    def _of_the_program(self) -> Alibi:
        logs = (log for log in self._case.evidence.logs if log.resource == self._symptom.resource)
        troubles = _troubles("\n".join(log.text for log in logs if self._symptom.container in (None, log.container)))
        if not troubles:
            return Alibi()
        self.complaint = troubles[-1]
        signs: tuple[str, ...] = (self._shape(troubles[-1]),)
        if host := self._silent_peer(troubles):
            signs += ("dns",) if re.search(_UNRESOLVED, "\n".join(troubles), re.IGNORECASE) else ()
            reason = f"{_silence(f'`{host}`', troubles[-1])}, and the last healthy revision had the same address."
            return Alibi(signs=(*signs, digest(host)), witness=True, reason=reason)
        if self._predecessor_fails(signs[0]):
            return Alibi(signs=signs, witness=True, reason="Pods of the last healthy revision fail in the same way.")
        return Alibi(signs=signs, witness=not self._changes)

    def _silent_peer(self, troubles: list[str]) -> str | None:
        """A host that the program's last complaint is about. Earlier ones may be about what it can do without."""
        if not (self._is_bystander() and any(map(_UNREACHED.search, troubles))):
            return None
        before, now = map(Topology, self._ends)
        ill, names = {symptom.resource for symptom in self._case.symptoms}, set(_NAME.findall(troubles[-1]))
        for call in now.calls:
            host = call.address.host
            by_number = re.search(rf"\b(?!127\.|0\.)\d+\.\d+\.\d+\.\d+:{call.port}\b", troubles[-1])
            ports = [{each.port for each in end.calls if each.address.host == host} for end in (before, now)]
            backends = {workload.id for workload in now.backends.get(call.wanted, ())} if call.wanted else set()
            beyond_it = call.wanted not in self._ends[0] or bool(backends & ill - {self._symptom.resource})
            is_its_own = any(caller.id == self._symptom.resource for caller in call.callers)
            if (
                (by_number or names & {host, f"{host}:{call.port}"})
                and is_its_own
                and beyond_it
                and ports[0] == ports[1]
            ):
                return host
        return None

    def _predecessor_fails(self, shape: str) -> bool:
        resource, container = self._symptom.resource, self._symptom.container
        if not (container and self._changes) or any(change.resource != resource for change in self._changes):
            return False
        for pod in self._case.view.pods:
            as_it_was = {resource: {"spec": {"template": pod.manifest}}}
            older = pod.workload == resource and pod.superseded and not pod.ready
            if older and holds(as_it_was, [suspect.change.reversed for suspect in self.suspects]):
                runs = (_troubles(self._case.log(pod, container, previous=was)) for was in (False, True))
                if any(troubles and self._shape(troubles[-1]) == shape for troubles in runs):
                    return True
        return False

    def _is_bystander(self) -> bool:
        """The changes are to programs' own settings, and the error points at none of them."""
        heaviest = POSSIBLE + (self._symptom.ailment in BY_THE_PROGRAM)
        placed = self._symptom.ailment is Ailment.UNSCHEDULABLE and self.suspects
        return self._plain and not placed and all(suspect.weight <= heaviest for suspect in self.suspects)

    def _only_adjusts(self) -> bool:
        """A refusal names a value that it objects to. It may not name what is missing, or how many pods are wanted."""
        changes = [suspect.change for suspect in self.suspects]
        return bool(changes) and all(None not in (c.old, c.new) and c.name != "replicas" for c in changes)

    def _names(self, end: int) -> set[str]:
        return set(_NAME.findall(json.dumps(list(self._ends[end].values()), default=str)))

    def _shape(self, complaint: str) -> str:
        """The same for the same error, whatever names, numbers and times it holds."""
        words = _PARTICULAR.sub("", complaint).replace(self._symptom.resource.name, "").split()
        return digest(" ".join(word for word in words if word.strip(":") not in ("ErrImagePull", "ImagePullBackOff")))


def _silence(supplier: str, complaint: str) -> str:
    """If its name could not even be looked up, it is not the one to examine."""
    is_unasked = _RESOLVER_FAILS.search(complaint)
    return f"{supplier} cannot be looked up: the DNS server fails" if is_unasked else f"{supplier} does not answer"


def _is_plain(change: FieldChange) -> bool:
    kind = change.resource.kind
    return (kind in (*WORKLOADS, "CronJob", "ConfigMap") and bool(_PLAIN.match(change.field))) or (
        change.field.startswith("metadata.") and kind != "Namespace"
    )


def _troubles(log: str) -> list[str]:
    return [line for line in log.splitlines() if TROUBLE.search(line) or re.search(r"(?i)\bcritical\b", line)]


def _registry(image: str) -> str:
    first, slash, _ = image.partition("/")
    return first if slash and (first == "localhost" or re.search("[.:]", first)) else "docker.io"
