"""Vendors' tokens, which their shape gives away wherever they stand."""

import re
from collections.abc import Iterator
from functools import cache

from bot.diagnosis.secret_words import Span

_LONG_WORD = re.compile(r"[\w\-.+/=:]{20,}+")
LONGEST_SEARCHED_WORD = 2000
_TOKENS_THE_LIBRARY_LACKS = {
    "Anthropic and OpenAI": r"(?<![a-z])sk-(?:ant|proj)-[\w\-]{16}",
    "GitHub": r"gh[pousr]_[\w.\-]{36}|github_pat_\w{22}",
    "Google": r"AIza[\w\-]{35}",
    "npm": r"npm_[A-Za-z0-9]{36}",
    "Telegram": r"\d{8,10}:AA[\w\-]{33}",
    "Vault": r"hvs\.[\w\-]{24}",
    "a private key in base64": r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklW|FQyBQ|PUEVO)",
}


def find(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        if len(word[0]) > LONGEST_SEARCHED_WORD:  # An encoded blob: of no use to a reader, and slow to search.
            yield word.span()
        elif token := _vendor_tokens().search(text, *word.span()):
            yield token.start(), word.end()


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
    )
    known = [pattern.pattern for detector in detectors for pattern in detector.denylist]
    return re.compile("|".join([*known, *_TOKENS_THE_LIBRARY_LACKS.values()]))
