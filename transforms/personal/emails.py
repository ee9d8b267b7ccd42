"""Email addresses, also as people spell them to keep them from programs."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from transforms.lists.sites import suffix_list
from transforms.personal.found import Found, before
from transforms.text.needles import find_all

_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏͰ-ӿ"
_LABEL = rf"[{_LETTER}][{_LETTER}-]{{0,62}}+"
_SPELT_DOT = r"(?: ?[\[({<](?:dot|DOT|Dot|\.)[\])}>] ?| (?:dot|DOT|Dot) | \. (?=com\b|edu\b|org\b))"
_DOMAIN = rf"(?P<domain>{_LABEL}(?:(?:\.|{_SPELT_DOT}){_LABEL}){{1,8}})"
# Each starts with a literal, which the engine finds quickly.
_SIGNS = {
    "@": re.compile(f"@ ?{_DOMAIN}"),
    "%": re.compile(f"%40{_DOMAIN}"),
    "[": re.compile(rf"\[ ?(?i:at|@) ?\] ?{_DOMAIN}"),
    "(": re.compile(rf"\( ?(?i:at|@) ?\) ?{_DOMAIN}"),
    "{": re.compile(rf"\{{(?i:at)\}} ?{_DOMAIN}"),
    "<": re.compile(rf"<(?i:at)> ?{_DOMAIN}"),
}
_AT = re.compile(f"(?:at|AT) {_DOMAIN}")
_NAME_BACKWARDS = re.compile(
    rf"[{_LETTER}_+-](?:[{_LETTER}_%+-]"
    rf"|(?:[.']| (?i:tod) | ?[\])}}](?i:tod)[\[({{] ?)(?=[{_LETTER}]))*"
)
_GROUP = re.compile(r"\\?[{\[(] ?[\w.+-]+(?: ?[,;|]\s?[\w.+-]+)+ ?\\?[}\])]$")
"""The authors of a paper: `{ann,bob}@cs.school.edu`."""
_ENTITY = r"&(?:#[0-9]{2,4}|#[xX][0-9a-fA-F]{2,4}|commat|period);"
_ESCAPED = re.compile(rf"{_ENTITY}(?:[\w.+@-]|{_ENTITY})*+")
_LAST_LABEL = re.compile(rf"(?:\.|{_SPELT_DOT})[{_LETTER}-]*$")
_GLUED = re.compile(r"\.(?:com|org|net|edu|gov)(?=[^.]*$)|\.[a-z]{2}(?=[A-Z0-9-][^.]*$)")
_EXAMPLE_DOMAIN = re.compile(
    r"(?:^|\.)(?:example\.(?:com|net|org)|(?:your|my|some)-?(?:domain|company|host|site|org\w*)\.\w+)$"
    r"|\.(?:example|test|invalid|localhost|local|internal)$"
)
_STAND_INS = re.compile(
    "anonymous|bar|email|foo|me|name|nobody|noreply|postgres|root|some(?:body|one)|test|ubuntu"
    "|user(?:name)?|you(?:rname)?",
    re.IGNORECASE,
)
_MAIL_HOST = re.compile(
    r"(?:gmail|googlemail|hotmail|outlook|yahoo|ymail|aol|icloud|proton(?:mail)?|gmx|yandex|mail"
    r"|qq|163|126|comcast|fastmail)\b"
)
_MAIL_WORD = re.compile(r"(?:mail|contact|write|reach|send)[^.\n]*$", re.IGNORECASE)
_HANDLE = re.compile(r"[a-z]+(?:[._][a-z]+|\d{2,})[\w.]*|info|sales|support|admin|office|hello")
_COMMON_WORD = re.compile(
    r"us|me|you|him|her|them|it|this|that|is|are|was|be|and|or|up|out|in|on|off|here|there|now|more"
    r"|look|looks|online|live|free|found|sold|not|only|all|one|works?|accounts?|address(?:es)?"
    r"|e?-?mails?|(?:web)?site|page|blog|shop|store|team|people|folks|friends|details|\d+"
    r"|\w{2,}(?:ed|ing|able|tion|ly)",
    re.IGNORECASE,
)
_USUAL_END = re.compile(r"(?<!\bself)(?<!\bnp)\W(?:com|org|net|edu|gov|[a-z]{2})$", re.IGNORECASE)
MAX_NAME = 64
MAX_GROUP = 300


def emails(text: str, in_ascii: bytes) -> Iterator[Found]:
    yield from _unescaped_emails(text, in_ascii)
    for match in _ESCAPED.finditer(text) if "&" in text else ():
        start = match.start() - len(
            _name(text, match.start() - text.endswith("@", 0, match.start()))
        )
        start -= text.endswith("@", 0, match.start())
        pieces = re.findall(f"{_ENTITY}|.", text[start : match.end()])
        letters = "".join(html.unescape(piece)[:1] or "?" for piece in pieces)
        places = list(accumulate(map(len, pieces), initial=start))
        for found in _unescaped_emails(letters, letters.encode("ascii", "replace")):
            yield Found(places[found.start], places[found.end], "email", in_code=False)


def _name(text: str, end: int) -> str:
    match = _NAME_BACKWARDS.match(text[max(end - MAX_NAME, 0) : end][::-1])
    return match[0][::-1] if match else ""


def _signs(text: str, in_ascii: bytes) -> Iterator[re.Match[str]]:
    for sign, pattern in _SIGNS.items():
        if sign in text:
            yield from pattern.finditer(text)
    yield from filter(None, (_AT.match(text, at + 1) for at in find_all(in_ascii, b" at ")))


def _unescaped_emails(text: str, in_ascii: bytes) -> Iterator[Found]:
    for match in _signs(text, in_ascii):
        at = match.start() - text.endswith(" ", 0, match.start())
        name = _name(text, at)
        group = None if name else _GROUP.search(text, max(at - MAX_GROUP, 0), at)
        domain = _real_domain(match["domain"]) if name or group else None
        if not domain or name == "git":  # git@host is a repository
            continue
        start, end = (group.start() if group else at - len(name)), match.start("domain")
        is_apart = text[at:end].strip() in ("at", "AT", "@") and text[at:end] != "@"
        end += len(domain)
        # In code, `a@b.dot(c)` and `x@w.data` are products of matrices.
        is_product = text.startswith(("(", "[", "_"), end) or (
            len(name) <= 2 and 0 <= domain.find(".") <= 2 and not group
        )
        if is_apart and (is_product or not _is_address(text, start, end, name, match)):
            continue
        is_made_up = _STAND_INS.fullmatch(name) or "example." in domain
        is_plain = not (is_apart or group or is_product or is_made_up)
        yield Found(start, end, "email", in_code=is_plain)


def _is_address(text: str, start: int, end: int, name: str, match: re.Match[str]) -> bool:
    """Tells `ann at gmail.com` from `sold at shop.com` and `thanks @ann.io`."""
    domain = text[match.start("domain") : end]
    if _COMMON_WORD.fullmatch(name) or domain.startswith("www") or text.startswith("/", end):
        return False
    if end < match.end() or not _USUAL_END.search(domain):
        return False
    if _MAIL_HOST.match(domain) or " " in domain or not name:
        return True
    if match[0].startswith(("@ ", "AT")):
        return name.islower() or before(_MAIL_WORD, text, start)
    is_host = _real_domain(name) == name and not before(_MAIL_WORD, text, start)
    return (
        bool(_HANDLE.fullmatch(name))
        and not is_host
        and (not name.isalpha() or before(_MAIL_WORD, text, start))
    )


@lru_cache(maxsize=1024)
def _real_domain(domain: str) -> str | None:
    """Its longest start that ends in a top-level domain, since text may follow without a space."""
    while last := _LAST_LABEL.search(domain):
        plain = re.sub(_SPELT_DOT, ".", domain).lower()
        if _EXAMPLE_DOMAIN.search(plain):
            return None
        if suffix_list().publicsuffix(plain, accept_unknown=False):
            return domain
        glued = _GLUED.search(domain, last.start())
        domain = domain[: glued.end() if glued and glued.end() < len(domain) else last.start()]
    return None
