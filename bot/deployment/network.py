"""Ports and Services. In Compose every port of every service can be reached, declared or not."""

import re
from collections.abc import Iterable, Iterator

from bot.deployment.parts import Part, Whole, label, words_of
from bot.diagnosis.topology.addresses import addresses, port_setting_of
from bot.domain.values import Json

Port = tuple[int, str]
NAME_LABEL = "app.kubernetes.io/name"
_DEBUGGERS = (9229, 9230, 5005, 5678, 2345)
_NGINX_LISTEN = re.compile(r"(?m)^[^#\n]*\blisten\s+(?:[\w.*]+:)?(\d{2,5})\b[^;\n]*;")
_PORT_IN_CODE = re.compile(r"""\bPORT["'\])]*\s*(?:,|\|\||\?\?|or)\s*["']?(\d{2,5})\b|\.listen\(\s*(\d{2,5})\b""")
_PORT_IN_COMMAND = re.compile(r"""(?:--port[=\s"',]+|0\.0\.0\.0:)(\d{2,5})\b""")


def ports_of(part: Part, whole: Whole) -> list[Port]:
    """The likeliest to be the main one first."""
    if part.is_job:
        return []
    published, called = _declared(part, "ports"), _tcp(_called(part, whole))
    set_here = _tcp([part.environment.get("PORT", ""), *_PORT_IN_COMMAND.findall(" ".join(part.command))])
    declared = [*published, *_declared(part, "expose")]
    own = set_here or _from_build(part)
    usual = [] if own or (declared and not part.known.data and 80 in part.known.ports) else part.known.ports
    ports = list(dict.fromkeys([*set_here, *declared, *own, *called, *((n, "TCP") for n in usual), *_to_itself(part)]))
    is_moved = bool(called) and not set(called) & {(number, "TCP") for number in usual}
    main = () if is_moved else usual[:1]
    return sorted(ports, key=lambda port: (port[0] not in main, port[1] != "TCP", port[0] in _DEBUGGERS))


def port_name(port: Port) -> str:
    return f"{port[1].lower()}-{port[0]}"


def services(part: Part, ports: list[Port], whole: Whole, *, governing: bool) -> Iterator[Json]:
    """`governing` if a StatefulSet needs one in any case."""
    others = [other for other in whole.parts if other is not part]
    is_called = any(part.written in o.get("depends_on", default=()) or o.mentions(part.written) for o in others)
    if part.is_job or not (ports or is_called or part.aliases or governing or not part.context):
        return
    spec: Json = {"selector": {NAME_LABEL: part.name}}
    if ports:
        spec["ports"] = [
            {"name": port_name(port), "port": port[0], "targetPort": port_name(port), **protocol(port)}
            for port in ports
        ]
        # A member of a quorum gets ready only once it has reached itself.
        spec |= {"publishNotReadyAddresses": True} if _to_itself(part) else {}
    else:
        spec["clusterIP"] = "None"
        whole.notes.assumed(part.name, "No port is known, so its Service is headless, which reaches any port.")
    for name in (part.written, *part.aliases):
        if label(name) != name.lower():
            text = f"Kubernetes calls it `{label(name)}`. Settings are rewritten; code and mounted files are not."
            whole.notes.assumed(name, text)
    for name in dict.fromkeys(map(label, (part.written, *part.aliases))):
        yield {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}
    if public := [key.removesuffix("/TCP") for key, how in part.get("ports", default={}).items() if how["public"]]:
        text = f"An Ingress or Gateway route, if port {', '.join(public[:5])} is to be reached from outside."
        if not part.known.data:
            whole.notes.supply(part.name, text)


def protocol(port: Port) -> Json:
    return {} if port[1] == "TCP" else {"protocol": port[1]}


def renamed_hosts(setting: str, text: str, whole: Whole) -> str:
    """Where a name is used as an address. A database is often named like its host."""
    is_address = bool(port_setting_of(setting)) or setting in ("-h", "--host")
    for name in (name for name in whole.renamed if name in text):
        host = re.escape(name)
        forms = [rf"(?:(?<=//)|(?<=@)){host}(?=[:/?\s\"']|$)", rf"(?<![\w.\-/]){host}(?=:\d)"]
        forms += [rf"(?i:(?<=host=)|(?<=server=)|(?<=-h )){host}(?![\w.\-])", *([rf"^{host}$"] if is_address else [])]
        text = re.sub("|".join(forms), whole.renamed[name], text)
    return text


def _declared(part: Part, key: str) -> list[Port]:
    return [(int(number), kind) for number, _, kind in (each.partition("/") for each in part.get(key, default=()))]


def _tcp(numbers: Iterable[str]) -> list[Port]:
    return [(int(n), "TCP") for n in numbers if re.fullmatch(r"[0-9]{1,5}", n) and 0 < int(n) < 2**16]


def _to_itself(part: Part) -> list[Port]:
    """The ports by which a ready-made server names itself among its peers, as in `1@kafka:9093`."""
    peer = re.compile(rf"(?:^|[,;\s])(?:server\.)?\d+[@=]{re.escape(part.written)}:(\d{{2,5}})\b")
    return [] if part.context else _tcp(peer.findall(" ".join([*part.environment.values(), *part.command])))


def _from_build(part: Part) -> list[Port]:
    code = "\n".join(part.code)
    listens = _tcp(_NGINX_LISTEN.findall(code)) if part.known.ports[:1] in ((80,), (8080,)) else []
    if listens or not part.build:
        return listens
    variables = {**part.build.environment, **part.environment}
    exposed = (re.sub(r"\$\{?(\w+)[^/]*", lambda use: variables.get(use[1], ""), each) for each in part.build.ports)
    ports = [
        (port[0], kind.upper() or "TCP")
        for number, _, kind in (each.partition("/") for each in exposed)
        for port in _tcp([number])
    ]
    in_command = [variables.get("PORT", ""), *_PORT_IN_COMMAND.findall(part.build.command)]
    in_code = ("".join(groups) for groups in _PORT_IN_CODE.findall(code))
    return ports or _tcp(in_command) or ([] if part.command or part.known.ports else _tcp(in_code)[:1])


def _called(part: Part, whole: Whole) -> Iterator[str]:
    hosts = {label(name) for name in (part.written, *part.aliases)}
    written = "|".join(map(re.escape, (part.written, *part.aliases)))
    with_port = re.compile(rf"(?<![\w.\-])(?<![^/]/)(?:{written}):(\d{{4,5}}|80|443)\b(?![.\-])")
    spellings = set(map(words_of, (*hosts, part.written, *part.aliases)))
    for other in (other for other in whole.parts if other is not part and any(map(other.holds_all, spellings))):
        settings = other.environment
        by_lower_name = {name.lower(): value for name, value in settings.items()}
        for name, value in (*settings.items(), *(("", word) for word in other.command)):
            for address in addresses(name, renamed_hosts(name, value, whole).replace("\0", "")):
                if address.host in hosts:
                    beside_it = by_lower_name.get(port_setting_of(name) or "")
                    yield str(address.port or beside_it or address.default_port or "")
        yield from (port for text in other.code if part.written in text for port in with_port.findall(text))
