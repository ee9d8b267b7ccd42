"""Access keys: those of well-known services by their form, and others by the name beside them."""

import re
import string
from collections.abc import Iterator

from transforms.personal.found import Found
from transforms.text.needles import find_all, long_runs

MIN_LENGTH = 20
_KEY_CHARACTERS = f"{string.ascii_letters}{string.digits}_+/=.-".encode()
_DIGIT = re.compile("[0-9]")

_KNOWN = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
      (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
    | AIza[\w-]{35} | ya29\.[\w-]{30,} | GOCSPX-[\w-]{28}
    | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{50,} | glpat-[\w-]{20,}
    | xox[abeprs]-[\w-]{15,} | hooks\.slack\.com/services/[\w/]{30,}
    | [sr]k_(?:live|test)_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9]{24,}
    | sk-(?=[\w-]{0,40}[A-Za-z0-9]{20})[\w-]{32,}
    | (?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{50,}
    | SG\.[\w-]{22}\.[\w-]{43}
    | eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
_VALUE = re.compile(r"[\w+/.-]{20,}={0,2}", re.ASCII)
_NAME = re.compile(
    r"""(?: (?:api|access|secret|private|auth|account|app)[ _-]?key | secret | token
          | passw(?:or)?d | signature ) ["'\]]* (?:\ ?[:=]>?|\ is) \ *["']?$
      | bearer\ $""",
    re.VERBOSE | re.IGNORECASE,
)
_RANDOM_STRETCH = re.compile(r"[A-Za-z][0-9]+[A-Za-z]")
STAND_IN = re.compile(r"example|your|redacted|xxxxx|\.\.\.", re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){1,80}+(?:[A-Z][\w-]{1,20}: [^\n]{1,80}\s{1,80}){0,4}"
    r"([\w+/=]{40,}+(?:(?:\s|\\n){1,80}+[\w+/=]{16,}+)*+(?:(?:\s|\\n){1,80}+[\w+/=]{1,15}+"
    r"(?=(?:\s|\\n){1,80}+[=-]))?)"
)


def keys(text: str, in_ascii: bytes) -> Iterator[Found]:
    tokens = long_runs(in_ascii, _KEY_CHARACTERS, MIN_LENGTH)
    if not _KNOWN.search(" ".join([text[start:end] for start, end in tokens])):
        tokens = [token for token in tokens if _DIGIT.search(text, *token)]
    for start, end in tokens:
        known = list(_KNOWN.finditer(text, start, end))
        named = () if known else (m for m in _VALUE.finditer(text, start, end) if _is_named(m))
        for match in (*known, *named):
            if not STAND_IN.search(match[0]):
                yield Found(match.start(), match.start() + len(match[0].rstrip(".")), "key")
    if find_all(in_ascii, b"private key"):
        yield from (Found(*match.span(1), "key") for match in _PRIVATE_KEY.finditer(text))


def _is_named(value: re.Match[str]) -> bool:
    return len(_RANDOM_STRETCH.findall(value[0])) >= 2 and bool(
        _NAME.search(value.string, max(value.start() - 32, 0), value.start())
    )
