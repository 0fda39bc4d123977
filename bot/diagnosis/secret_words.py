"""The parts that the patterns in `secret_patterns` are made of: names that announce a secret, and values.

Each is a verbose regular expression that ignores case, except within `(?-i:...)`. `*+` and `++` never give back
what they took, which keeps a search linear. In a value, the last group that matched holds the secret.
"""

import re

FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
MARK = "[REDACTED"
Span = tuple[int, int]

QUOTE = r"""(?: \\{0,7}+ ["'] )"""  # Each level of JSON within JSON adds backslashes.
LINE_END = r"(?: [ \t]*+ (?: \#[^\n]*+ )? \r?$ )"
_NEXT_FIELD = r"[\w.\- ]{1,40}+ [=:]"
_VALUE_END = rf"""
    (?= [,;)}}\]"'`\\&]{{0,20}}+ (?: [ \t]*+ (?: [\r\n] | \Z ) | </ )          # the end of the line
      | [,;)}}\]"'`\\&]{{1,20}}+ (?: \s | {_NEXT_FIELD} | [\w.\-]++ {QUOTE}: | \{{ ) | \\++n | ` | @[a-z<]
      | [ \t]++ (?: [\#}}] | --\w | [\w.]{{1,40}}+[=:] ) )"""

# Names. Only the ending counts: `DB_PASSWORD` holds a secret, `PASSWORD_FILE` and `secretName` do not.

ENDING = r"""
    (?: pass(?:word|wd|phrase) | requirepass | masterauth | token | secret | credentials? | authorization
      | (?: (?<![a-z]) | (?-i:(?<=[a-z])(?=[A-Z])) ) (?: pass | pwd? | auth | cookie | salt | psk )
      | (?:api|access|account|app|auth|client|encryption|hmac|license|master|private|routing|secret|shared|signing)
        [-_.]?key (?: s | [-_]?base | [-_]?data )?
      | pgpass | dockerconfigjson )
    (?: [-_]? (?: \d{1,2} | b64 | base64 | hash ) )?"""
# Each ending holds one of these, which are far quicker to look for.
_STEM = r"(?: p(?:ass|w|sk) | s(?:ecret|alt) | c(?:redential|ookie) | auth | token | key | dockerconfigjson )"
STEM = re.compile(_STEM, FLAGS)
# `existingSecret: db`, `imagePullSecret: registry`, `proxy_pass backend`
_NAME_OF_A_REFERENCE = r"""
    [\w.\-]*? (?: existing | (?:pull|tls|certs?|certificate|from|password|credentials|config)[-_]?secret
                | (?:proxy|fastcgi|grpc|uwsgi)_pass )"""
# `secret: shop-tls`, `secretKey: password`, `auth: ldap`
_VAGUE_NAME_OF_A_REFERENCE = rf"""
    (?-i: [sS]ecret | secretKey | credentials | auth ) {QUOTE}? [:=] [ ]? {QUOTE}?
    (?-i: [a-z]{{1,20}}+ (?: [-/][a-z]{{1,20}}+ ){{1,6}}+ | password | username | token | basic | ldap | oidc )
    {_VALUE_END}"""
NAME = rf"""
    (?: (?<![\w.\-]) | (?<=\\n) ) (?= [\w.\-]*? {_STEM} ) (?= [\w.\-]*? {ENDING} (?![\w.\-]) )
    (?! {_NAME_OF_A_REFERENCE} | {_VAGUE_NAME_OF_A_REFERENCE} ) [\w.\-]++"""

# What may follow such a name and yet be no secret.

STAND_IN = rf"""
    (?: (?:bearer|basic|token)[ ] )?
    (?: \\? {re.escape(MARK)}
      | \{{\{{ | \{{% | \$[({{] | \.Values\.                            # {{{{ .Values.password }}}}, $(PASSWORD)
      | (?: (?-i: \$[A-Z][A-Z\d_]*+ | [$*][a-z][a-zA-Z_.\-]*+ )         # $PASSWORD, *alias
          | <[a-z][^<>\n]{{0,200}}+> | [*+]++ | %[sv]                   # <your password>, ********
          | [|>][+\-\d]{{0,2}} | \[\]? | \{{\}}? ) {_VALUE_END} )       # the value starts on the next line
    """
# In a traceback, or in source that an agent has to edit.
_CODE = rf"""
    (?: (?:await|new)[ ] )? (?-i: [a-z_.]{{3,60}}+ (?: [A-Z][a-z]{{2,20}}+ ){{0,4}}+ (?: [A-Z]{{2,5}} (?=\(\)) )? )
    (?: [(\[] (?: ["')] | [a-z_.]++[),] | [a-z_]++\.[a-z_.]++[ (\[] )   # os.environ["PASSWORD"], unquote(url.password)
      | \[\d\] {_VALUE_END} )                                           # parts[1]
    | (?-i: self|this|req|request|settings|config|cfg|args|options|opts|process\.env )
      (?: \.[a-z_]{{2,40}}+ ){{1,4}}+ {_VALUE_END}                       # req.body.token
    """
_NO_SECRET = rf"""
    {STAND_IN}
    | \{{ (?: [\s"'\\] | \w{{1,40}}+: ) | map\[ | \#[ ] | --[a-z]       # a mapping, a comment, the next flag
    | {_CODE}
    | https?://                                                         # a password in it has a pattern of its own
    | (?: true|false|null|none|nil|undefined|yes|no|on|off|enabled|disabled|required|optional|[01~]
        | EOF|empty|expired|forbidden|invalid|missing|timeout|unauthorized|unset
        | (?-i: (?: /[a-z\d_.\-]++ )++ /? | [a-z][a-z\d.\-]*+:\d{{2,5}} )  # /run/secrets/token, auth:8080
      ) {_VALUE_END}"""
# `failed to get token: connection refused`, `...: 401 Unauthorized`, `...: NoCredentialProviders: no providers`
SENTENCE = (
    r"""(?-i: (?: [A-Za-z][a-z'/]{0,19}+ ,? | [45]\d\d | [A-Za-z]{1,40}+(?:2|509)?: ) [ ] (?![\w.]{1,40}+=) \S )"""
)


# Values.


def quoted(unless: str = _NO_SECRET) -> str:
    """Up to the same quote, escaped as often as the first; or to the end of a line that was cut short."""
    return rf"""
        [bu]? (?P<quote>{QUOTE}) (?! (?P=quote) | {unless} )
        ( (?: '' | (?!(?P=quote)) \\*+ [^\r\n] )++ )"""


# Punctuation ends a word only where something else begins: `a&b` is one password, `a&user=b` is not.
WORD = rf"""
    (?! {_NO_SECRET} | [bu]?{QUOTE} )
    ( (?: [^\s,;&)}}\]"'`\\] | \\(?![\\nrt"'])
        | [,;&)}}\]"']{{1,3}}+ (?= [^\s,;&)}}\]"'`\\{{.:] ) (?!{_NEXT_FIELD}) )++ )"""
VALUE = rf"(?: {quoted()} | {WORD} )"


def up_to(stop: str) -> str:
    """Several words without quotes, up to one of these characters or the end of the line."""
    return rf"(?! {_NO_SECRET} | [bu]?{QUOTE} ) ( [^\s{stop}] [^\r\n{stop}]*+ )"


def secret_of(match: re.Match[str]) -> Span:
    return match.span(match.lastindex or 0)


_FIELD = re.compile(rf"(?: \A | (?<=[/ ]) ) {NAME} \Z", FLAGS)
_HARMLESS = re.compile(rf"{_NO_SECRET} | \s*+\Z", FLAGS)
_REFERENCE = re.compile(_VAGUE_NAME_OF_A_REFERENCE, FLAGS)


def is_secret(name: str, value: str) -> bool:
    """For a field that is already parsed."""
    return bool(_FIELD.search(name)) and not (_HARMLESS.match(value) or _REFERENCE.match(f"{name}: {value}"))
