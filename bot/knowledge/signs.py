"""A failure's fingerprint: what Kubernetes and the log say, less all that differs from one occurrence to the next."""

import re
from collections.abc import Iterable

from bot.diagnosis.logs import TROUBLE
from bot.domain.symptoms import Ailment, Evidence, Symptom
from bot.domain.values import Value
from bot.reports.templating import clip

TELLING_LINES = 2
LONGEST = 300

_COUNT = re.compile(r"  \[x\d+]$")
_PULL_AGAIN = re.compile(r'ImagePullBackOff: Back-off pulling image "[^"]*": ')
# The end of a pod's name, which is shorter for a DaemonSet or a Job; and what the API server says of repeated events.
_INCIDENTAL = re.compile(
    r"""-(?:[bcdfghj-np-tv-z2-9]{6,10}|\d{8})-[bcdfghj-np-tv-z2-9]{5}\b|-[bcdfghj-np-tv-z2-9]{5}(?=" is forbidden)"""
    r"|\(combined from similar events\): "
)
_VARYING = re.compile(
    r"""(?P<code> (?i: code | status | errno ) \W{1,3} -?\d{1,3} \b )
      | \[REDACTED-\w{4}]
      | \b (?: Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec ) \b | (?<=\d\ ) [AP]M \b
      | \b [0-9a-fA-F]{8} (?: -[0-9a-fA-F]{4} ){3} -[0-9a-fA-F]{12} \b                 # a UUID
      | (?<![\w:]) [0-9a-f]{0,4} (?: :[0-9a-f]{0,4} ){2,7} (?![\w:])                   # IPv6, or a clock
      | \b (?: 0x )? (?=[a-f]*+\d) [0-9a-f]{6,}+ \b                                    # an id
      | \b (?=[A-Za-z]*+\d++[A-Za-z]++\d) [A-Za-z\d]{12,}+ \b                          # a random name
      | \b [IWEF] \d{4} \b                                                             # klog's date
      | (?<![A-Za-z\d_]) \d (?: [\d.:,/\-+T]*\d )? (?: (?: [nµm]?s|[mhZ] ) [\d.]* )* (?![A-Za-z\d])
    """,
    re.VERBOSE,
)
_RUN = re.compile(r"#(?:[ .:,/+\-]*#)+")
# Frames, the words between two exceptions, requests, and the notes of a folded log.
_FILLER = re.compile(
    r"\s|Traceback \(|During handling of|The above exception|\[\d+ lines left out"
    r'|.*\b(?:GET|HEAD|POST|PUT|PATCH|DELETE)\s+"?/'
)
_WARNING = re.compile(r"(?i)\bwarn")
_ABOUT_MEMORY = re.compile(r"(?i)memory|heap")


class Sign(Value):
    """One symptom, in words that fit every recurrence."""

    resource: str
    namespace: str = ""
    container: str | None = None
    image: str | None = None
    ailment: Ailment
    says: str = ""
    log: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.resource.partition("/")[2]

    @property
    def words(self) -> str:
        return " | ".join([self.says, *self.log])

    def fingerprints(self, application: str) -> tuple[str, ...]:
        """As it is; without the workload's names; without the application's too. Signs match if they share one."""
        literal = steady(self.words)
        of_any_workload = anonymous(literal, [self.name, self.container], "<workload>")
        anywhere = anonymous(of_any_workload, [application, self.namespace], "<application>")
        return tuple(f"{self.ailment}: {words}" for words in (literal, of_any_workload, anywhere))


def sign_of(symptom: Symptom, evidence: Evidence | None) -> Sign:
    def words(text: str) -> str:
        without_pod = text.replace(symptom.pod, symptom.resource.name) if symptom.pod else text
        return clip(steady(_PULL_AGAIN.sub("", without_pod)), LONGEST)

    excerpts = evidence.logs if evidence else ()
    logs = (log.text for log in excerpts if (log.resource, log.container) == (symptom.resource, symptom.container))
    lines = dict.fromkeys(map(words, _telling(next(logs, ""), symptom)))
    return Sign(
        resource=str(symptom.resource),
        namespace=symptom.resource.namespace,
        container=symptom.container,
        ailment=symptom.ailment,
        says=words(f"{symptom.name}: {symptom.message}" if symptom.name else symptom.message),
        log=tuple(lines)[-TELLING_LINES:],
    )


def steady(text: str) -> str:
    """With `#` for times, counts, addresses, ids and secrets."""
    marked = _VARYING.sub(lambda match: match["code"] or "#", _INCIDENTAL.sub("", text))
    return " ".join(_RUN.sub("#", marked).split())


def anonymous(text: str, names: Iterable[str | None], placeholder: str) -> str:
    for name in sorted(filter(None, set(names)), key=lambda name: (-len(name), name)):
        if name in text:
            text = re.sub(rf"(?<![A-Za-z\d<]){re.escape(name)}(?![A-Za-z\d])", lambda _: placeholder, text)
    return text


def _telling(log: str, symptom: Symptom) -> list[str]:
    lines = [_COUNT.sub("", line) for line in log.splitlines() if line and not _FILLER.match(line)]
    trouble = [line for line in lines if TROUBLE.search(line) or "critical" in line.lower()]
    if symptom.ailment is Ailment.OUT_OF_MEMORY:  # The kill came from outside, amid whatever it was doing.
        return [line for line in trouble if _ABOUT_MEMORY.search(line)]
    crashed = symptom.ailment is Ailment.CRASH_LOOP and "probe" not in symptom.message
    errors = [line for line in trouble if not _WARNING.search(line)]
    # Not every program calls its reason for leaving an error.
    return [*errors, *lines[-1:]] if crashed and errors else (lines[-TELLING_LINES:] if crashed else errors or trouble)
