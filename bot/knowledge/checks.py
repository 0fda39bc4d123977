"""kb/apps/APP/checks.yaml. People write in it too, so SDO only ever adds to it."""

import re
from collections.abc import Sequence
from textwrap import indent
from typing import Literal

import yaml

from bot.domain.applications import AppKey
from bot.domain.checks import MOST_CHECKS, Check, Invariant
from bot.domain.edits import Splice, spliced
from bot.domain.values import Json, Value
from bot.knowledge.postmortems import app_folder
from bot.policy.user_files import UserFileError, load_user_file

LARGEST_FILE = 64_000
HEADING = """\
# +argocd:skip-file-rendering
# Every fix must pass these in a rehearsal. Those that only read also watch the live application.
# Edit freely: SDO only ever adds invariants.
format: 1
"""
_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"
_FILLER = re.compile(r"(?:^(?:#.*|[ \t]*\r?|\.\.\.\r?|---\r?)\n)*\Z", re.MULTILINE)


class ChecksFile(Value):
    format: Literal[1] = 1
    checks: tuple[Check, ...] = ()
    invariants: tuple[Invariant, ...] = ()


def paths_of(key: AppKey) -> tuple[str, str]:
    """SDO writes the first; people may have chosen the second."""
    return f"{app_folder(key)}/checks.yaml", f"{app_folder(key)}/checks.yml"


def read_checks(content: bytes, path: str) -> tuple[Check, ...]:
    """Its checks, then its invariants. Raises UserFileError."""
    if len(content) > LARGEST_FILE:
        raise UserFileError(f"larger than {LARGEST_FILE:,} bytes", path)
    file = load_user_file(path, content, ChecksFile)
    lines: dict[str, int] = {}
    for section in ("checks", "invariants"):
        for index, check in enumerate(getattr(file.value, section)):
            line = file.line(section, index)
            if check.name in lines:
                raise UserFileError(f"the check on line {lines[check.name]} has this name too", path, line)
            if len(lines) == MOST_CHECKS:
                raise UserFileError(f"an application may have {MOST_CHECKS} checks and invariants", path, line)
            lines[check.name] = line
    return (*file.value.checks, *file.value.invariants)


def with_checks(text: str | None, additions: Sequence[Check], path: str) -> str | None:
    """The file with those that it lacks; every byte that was there stays. Raises UserFileError."""
    present = read_checks((text or "").encode(), path)
    new = [check for check in additions if not any(check.repeats(each) for each in present)]
    for section, kind in (("checks", Check), ("invariants", Invariant)):
        if items := [_fields(check) for check in new if type(check) is kind]:
            text = _appended(HEADING if text is None else text, section, items)
    read_checks((text or "").encode(), path)
    return text


def spelled(checks: Sequence[Check]) -> str:
    """As items of a list in the file."""
    return _block([_fields(check) for check in checks])


def _appended(whole: str, section: str, items: list[Json]) -> str:
    text, newline = whole.removeprefix(_MARK), "\r\n" if "\r\n" in whole else "\n"
    text += "" if text.endswith("\n") or not text else newline
    documents = [each for each in yaml.compose_all(text, yaml.SafeLoader) if isinstance(each, yaml.MappingNode)]
    node = next((value for each in documents for key, value in each.value if key.value == section), None)
    if node is None:
        margin = " " * documents[-1].start_mark.column if documents else ""
        at = _after_content(text, len(text)) if documents else len(text)
        splice = Splice(at, at, indent(f"\n{section}:\n{indent(_block(items), '  ')}", margin))
    elif not node.value:  # Nothing, or `[]`. A comment may follow it on its line.
        start, at = len(text[: node.start_mark.index].rstrip(" ")), text.index("\n", node.end_mark.index) + 1
        rest = text[node.end_mark.index : at].rstrip()
        splice = Splice(start, at, f"{rest}\n{indent(_block(items), '  ')}")
    elif node.flow_style:
        at = node.value[-1].end_mark.index
        splice = Splice(at, at, "".join(f", {_dump(_Inline(item)).strip()}" for item in items))
    else:
        at = _after_content(text, text.rfind("\n", 0, node.end_mark.index) + 1)
        splice = Splice(at, at, indent(f"\n{_block(items)}", " " * node.start_mark.column))
    added = spliced(text, [splice._replace(text=splice.text.replace("\n", newline))])
    return _MARK + added if whole.startswith(_MARK) else added


def _after_content(text: str, end: int) -> int:
    """Comments at the margin belong to what follows them."""
    filler = _FILLER.search(text[:end])
    return filler.start() if filler else end


class _Inline(dict[str, object]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(_Inline, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True))


def _fields(check: Check) -> Json:
    fields = check.model_dump(mode="json", exclude_defaults=True)
    steps = fields.pop("steps")
    for step in steps:
        expect = step.get("expect", {})
        expect |= {key: expect[key][0] for key in ("status", "contains", "lacks") if len(expect.get(key, ())) == 1}
        step |= {key: _Inline(value) for key, value in step.items() if isinstance(value, dict)}
    return fields | {"steps": steps}


def _block(items: list[Json]) -> str:
    return "\n".join(_dump([item]) for item in items)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=LARGEST_FILE)
