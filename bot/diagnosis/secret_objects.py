"""The values of Kubernetes Secrets in text, whatever their keys are called.

The text may be a template, or part of an error message, so it is not parsed. Where one document holds a Secret
among other objects, the `data` of them all is hidden.
"""

import re
from collections.abc import Iterator

from bot.diagnosis.secret_words import FLAGS, LINE_END, QUOTE, STAND_IN, Span, quoted, secret_of

_DOCUMENT = re.compile(r"(?: [^\n]++ | \n(?!---) )++", FLAGS)
_SECRET_KIND = re.compile(rf"\b kind {QUOTE}? [:=] [ ]*+ {QUOTE}? (?-i:Secret) \b", FLAGS)
_DATA_BLOCK = re.compile(
    rf"""^ (?P<indent>[ ]*+) (?P<dash>-[ ])? (?:data|stringData): {LINE_END} \n
         ( (?: (?P=indent) (?(dash)[ ][ ]) [ \t] [^\n]*+\n?     # lines that are indented further,
             | [ ]*+ (?: \# | \{{\{{ ) [^\n]*+\n? | \r?\n       # comments, template actions and empty lines
           )++ )""",
    FLAGS,
)
_BLOCK_ENTRY = re.compile(
    rf"""^ [ \t]*+ (?: ["']?[\w.\-]++["']? : (?: [ \t]++ | (?=\r?$) ) )?+ (?! ["']? (?:{STAND_IN}) | ["']{{2}} | \#[ ] )
         (?: {quoted(unless=STAND_IN)} {LINE_END} | ( \S[^\r\n]*+ ) )""",
    FLAGS,
)
_DATA_IN_BRACES = re.compile(rf"\b (?:data|stringData) {QUOTE}? : [ ]*+ (?: \{{(?!\{{) | map\[ )", FLAGS)
_ENTRY_IN_BRACES = re.compile(
    rf"""(?: [\s,] | \\++n )*+ {QUOTE}? [\w.\-]++ {QUOTE}? : [ ]*+
         (?: {QUOTE}{{2}} | {quoted(unless="(?!)")} (?P=quote)? | ( (?: \[[\w\-]++\] | [^\s,}}\]] )++ ) )""",
    FLAGS,
)


def find(text: str) -> Iterator[Span]:
    for document in _DOCUMENT.finditer(text):
        if _SECRET_KIND.search(text, *document.span()):
            yield from _in_blocks(text, *document.span())
            yield from _in_braces(text, *document.span())


def _in_blocks(text: str, start: int, end: int) -> Iterator[Span]:
    for block in _DATA_BLOCK.finditer(text, start, end):
        yield from map(secret_of, _BLOCK_ENTRY.finditer(text, *secret_of(block)))


def _in_braces(text: str, position: int, end: int) -> Iterator[Span]:
    while opening := _DATA_IN_BRACES.search(text, position, end):
        position = opening.end()
        while entry := _ENTRY_IN_BRACES.match(text, position, end):
            position = entry.end()
            if entry.lastindex:
                yield secret_of(entry)
