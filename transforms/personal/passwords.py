"""Passwords in URLs and connection strings, which their place gives away whatever their form."""

import re
from collections.abc import Iterator

from transforms.personal.found import Found, before
from transforms.personal.keys import STAND_IN

_PASSWORD = r"(?P<value>[^\s/?\"<>]{3,128})"
_BEFORE_HOST = (
    re.compile(rf"://(?P<user>[\w.%+@-]{{0,64}}):(?!\d{{2,5}}[,;)']){_PASSWORD}@(?=[\w\[])"),
    re.compile(rf":thin:(?P<user>\w{{1,64}})/{_PASSWORD}@"),
)
_GO_DSN = re.compile(rf"\b(?P<user>\w{{1,64}}):{_PASSWORD}@(?:tcp|unix)\(")
_NAMES = ["password", "passwd", "passphrase", "passcode", "pwd", "pass", "pw", "secret"]
_TOKENS = ["token", "apikey", "api_key", "api-key", "access_key", "auth", "sig", "signature"]
_SETTING = re.compile(
    "=(?i:(?<=[{}]=)(?:{}))".format(
        "".join({name[-1]: None for name in _NAMES + _TOKENS}),
        "|".join(f"(?<={name}=)" for name in _NAMES + _TOKENS),
    )
    + r"(?P<value>[^\s&;\"'<>]{1,512}+)"
)
_IN_QUERY = re.compile(r"[?&#](?:amp;)?(?:[\w.\[\]-]{0,24}[_.-]|new|old|user|access|auth)?\w+$")
_NO_SECRET = re.compile(r"(?:by|com|over|under|tres|sur|season|day|page_?|next_?)(?:pass|token)$")
_IN_CONNECTION = re.compile(
    r"\b(?:host|server|source|user|username|id|uid|dbname|database|catalog|port)=[^\s;,]+"
    r"(?:; ?| )(?:\w[\w ]{0,24}=[^\s;,]+(?:; ?| )){0,4}(?:password|pwd)$"
    r"|\b(?:PGPASSWORD|MYSQL_PWD)$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"(?:(?:my|the|some|db|user|admin|root|new|old|test|strong|top|super|own|here|enter|insert"
    r"|pass(?:word|wd|phrase)?|pwd?|secret|token|api|key|access|change|me|foo|bar|true|false|none"
    r"|null|123)[_-]?)++|[*x.#]+|.*[{}].*|[$%(\[].*",
    re.IGNORECASE,
)
_WORD = re.compile("[a-z]{1,8}")
MIN_TOKEN = 8


def passwords(text: str, is_url: bool = False) -> Iterator[Found]:
    """A page's own URL is no tutorial: whatever stands in a password's place there is one."""
    for match in _places(text):
        value = match["value"] if is_url else match["value"].rstrip(".,)")
        is_default = value == match.groupdict().get("user")
        if is_url or not (is_default or _PLACEHOLDER.fullmatch(value) or STAND_IN.search(value)):
            start = match.start("value")
            if value and not value.startswith(("redacted-", "[KEY]")):
                yield Found(start, start + len(value), "key", not _WORD.fullmatch(value))


def _places(text: str) -> Iterator[re.Match[str]]:
    if "@" in text:
        for pattern in _BEFORE_HOST:
            yield from pattern.finditer(text)
        if "@tcp(" in text or "@unix(" in text:
            yield from _GO_DSN.finditer(text)
    for match in _SETTING.finditer(text) if "=" in text else ():
        name = text[max(match.start() - 16, 0) : match.start()].lower()
        is_short = not name.endswith(tuple(_NAMES)) and len(match["value"]) < MIN_TOKEN
        if is_short or _NO_SECRET.search(name):
            continue
        if before(_IN_QUERY, text, match.start()) or before(
            _IN_CONNECTION, text, match.start(), 200
        ):
            yield match
