"""What secrets look like in text. Every pattern runs in time linear in the text."""

import re
from collections.abc import Callable
from functools import cache

Hide = Callable[[str], str]

# A label must end in one of these: `DB_PASSWORD` holds a secret, `PASSWORD_FILE` and `secretName` do not.
_LABEL = r"""(?:
    pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd?|auth|cookie)|requirepass|masterauth|token|credentials?
    |(?<!existing)(?<!pull)(?<!pull[-_])(?<!tls)(?<!tls[-_])secret|secret[-_]key[-_]base
    |(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing)[-_.]?key
    )(?:[-_]?(?:\d{1,2}|b64|base64))?"""
_QUOTE = r"""\\{0,3}["']?"""
_VALUE = r"""(?:
    \\{0,3}"(?P<double>(?:[^"\\\n]|\\[^"\n]){1,4096}+) | '(?P<single>[^'\n]{1,4096}+) | (?P<bare>[^\s,;&"'}\\]++)
    )"""
_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE

_LABELLED = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        # A whole line of YAML or of a .env file: the value may hold spaces.
        rf"""^[ \t+\-\#]*+(?:export[ ])?["']?[\w.\-]{{0,80}}?{_LABEL}["']?(?::[ \t]|[ \t]*+=)[ \t]*+
            (?P<line>[^\s"'][^\r\n]*+)""",
        # A Kubernetes variable, in YAML or in JSON.
        rf"""\bname{_QUOTE}:[ ]?{_QUOTE}[\w.\-]{{0,80}}?{_LABEL}{_QUOTE}(?:[ ]++\#[^\n]*+)?[,\s+\-]{{1,200}}+
            {_QUOTE}value{_QUOTE}:[ ]*+(?:{_VALUE})""",
        # Inline. `get token: connection refused` is a sentence, not a token.
        rf"""{_LABEL}{_QUOTE}[ ]?(?:=>?|:(?![ ][a-z]++[ ]))[ ]?{_VALUE}""",
        rf"""--[\w\-]{{0,40}}?{_LABEL}(?:[ ]|["']?,[ ]?|["']?\r?\n[ \t]*+-[ ]){_VALUE}""",
        r"""://[^\s:/@]{0,200}+:(?P<bare>[^\s/]{1,300})@""",
        r"""://(?P<bare>[\w\-]{20,300}+)@""",
        r"""(?:\bbearer|authorization["']?[:=][ ]?["']?(?:basic|token))[ ]
            (?P<bare>(?=[a-z]*+[^a-z\s]|[a-z]{16})[\w.~+/=\-]{8,}+)""",
        r"""[?&](?:key|sig|signature|x-amz-signature)=(?P<bare>[^\s&"']{8,}+)""",
    )
]
_BLOCKS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"-----BEGIN[A-Z ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,6}-----(?P<body>(?:[^\-]++|-(?!----))*+)",
        rf"""^(?P<indent>[ ]*+)[\w.\-]{{0,80}}?{_LABEL}:[ ][|>][+\-]?\r?\n(?P<body>(?:(?P=indent)[ ][^\n]*+\n?)++)""",
    )
]
_DOCUMENT_START = re.compile(r"^(?=---)", re.MULTILINE)
_SECRET_KIND = re.compile(r"""\bkind["']?:[ ]*["']?Secret\b(?![\w])""")
_SECRET_DATA = re.compile(
    r"""^(?P<indent>[ \t]*+)["']?(?:data|stringData)["']?:[ ]*+
        (?P<body>[^\n]*+\n?(?:(?:(?P=indent)[ \t][^\n]*+|\#[^\n]*+|\r?)(?:\n|\Z))*+)""",
    re.MULTILINE | re.VERBOSE,
)
_ENTRY = re.compile(r"""^(?P<lead>[ \t]*+(?:["']?[\w.\-]++["']?:[ \t]++)?)(?P<line>\S[^\r\n]*+)""", re.MULTILINE)
_BLOCK_LINE = re.compile(r"^(?P<lead>[ \t]*+)(?P<line>\S[^\r\n]*+)", re.MULTILINE)
_LONG_WORD = re.compile(r"[\w\-.+/=:]{20,}+")
LONGEST_SEARCHED_WORD = 2000

_SECRET_LABEL = re.compile(rf"{_LABEL}$", _FLAGS)
_NO_VALUE = re.compile(
    r"""\[REDACTED|\$[({]|\$[A-Z_]+$|\{\{|--|[*&]\w+$|[\[{|>][+\-\]}]?$|\{["'\s]|\{\w+:|\*+$|\#\s|\s*$"""
    r"""|(?i:true|false|null|none|nil|yes|no|on|off|enabled|disabled|required|optional|[01~]),?(?:\s+\#.*)?$"""
)
WORD = re.compile(r"[a-z]{1,12}|\d{1,7}|[A-Z][a-z]{1,11}")
PUBLIC_KEY_NAME = re.compile(r"(?i)(?:user|name|host|port|database|db|region|bucket|type|crt)$")


def is_secret(label: str, value: str) -> bool:
    return bool(_SECRET_LABEL.search(label)) and not _NO_VALUE.match(value)


def hide(text: str, mark: Hide) -> str:
    """Replace each secret with `mark(secret)`. Text that has been through here stays as it is."""
    if _SECRET_KIND.search(text):
        text = "".join(_hide_secret_data(document, mark) for document in _DOCUMENT_START.split(text))
    for block in _BLOCKS:
        text = block.sub(lambda m: _replace(m, "body", _hide_values(_BLOCK_LINE, m["body"], mark)), text)
    for pattern in _LABELLED:
        text = _hide_values(pattern, text, mark)
    return _LONG_WORD.sub(lambda match: _hide_token(match[0], mark), text)


def _hide_secret_data(document: str, mark: Hide) -> str:
    if not _SECRET_KIND.search(document):
        return document
    return _SECRET_DATA.sub(lambda m: _replace(m, "body", _hide_values(_ENTRY, m["body"], mark)), document)


def _hide_values(pattern: re.Pattern[str], text: str, mark: Hide) -> str:
    def replacement(match: re.Match[str]) -> str:
        group = match.lastgroup or ""
        return match[0] if _NO_VALUE.match(match[group]) else _replace(match, group, mark(match[group]))

    return pattern.sub(replacement, text)


def _replace(match: re.Match[str], group: str, text: str) -> str:
    return match.string[match.start() : match.start(group)] + text + match.string[match.end(group) : match.end()]


def _hide_token(word: str, mark: Hide) -> str:
    if len(word) > LONGEST_SEARCHED_WORD:  # An encoded blob: of no use to a reader, and slow to search.
        return mark(word)
    found = _vendor_tokens().search(word)
    return word[: found.start()] + mark(word[found.start() :]) if found else word


@cache
def _vendor_tokens() -> re.Pattern[str]:
    from detect_secrets.plugins import (  # Slow to import, and a healthy fleet never needs it.
        aws,
        azure_storage_key,
        discord,
        gitlab_token,
        jwt,
        mailchimp,
        openai,
        pypi_token,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        telegram_token,
    )

    detectors = (
        aws.AWSKeyDetector,
        azure_storage_key.AzureStorageKeyDetector,
        discord.DiscordBotTokenDetector,
        gitlab_token.GitLabTokenDetector,
        jwt.JwtTokenDetector,
        mailchimp.MailchimpDetector,
        openai.OpenAIDetector,
        pypi_token.PypiTokenDetector,
        sendgrid.SendGridDetector,
        slack.SlackDetector,
        square_oauth.SquareOAuthDetector,
        stripe.StripeDetector,
        telegram_token.TelegramBotTokenDetector,
    )
    newer_than_the_library = [
        r"gh[pousr]_[\w.\-]{36}",
        r"github_pat_\w{22}",
        r"(?<![a-z])sk-(?:ant|proj)-[\w\-]{16}",
        r"AIza[\w\-]{35}",
        r"npm_[A-Za-z0-9]{36}",
        r"hvs\.[\w\-]{24}",
    ]
    known = [pattern.pattern for detector in detectors for pattern in detector.denylist]
    return re.compile("|".join([*known, *newer_than_the_library]))
