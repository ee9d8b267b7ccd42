"""Email addresses."""

import re
from collections.abc import Iterator
from functools import lru_cache

from transforms.lists.sites import suffix_list
from transforms.personal.found import Found

_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏͰ-ӿ"
_LABEL = rf"[{_LETTER}][{_LETTER}-]{{0,62}}+"
_SPELT_DOT = r" ?[\[({](?i:dot)[\])}] ?"
_DOMAIN = rf"(?P<domain>{_LABEL}(?:(?:\.|{_SPELT_DOT}){_LABEL}){{1,8}})"
# Each starts with a literal, which the engine finds quickly.
_SIGNS = {
    "@": re.compile(f"@{_DOMAIN}"),
    "%40": re.compile(f"%40{_DOMAIN}"),
    "[": re.compile(rf"\[(?i:at)\] ?{_DOMAIN}"),
    "(": re.compile(rf"\((?i:at)\) ?{_DOMAIN}"),
}
_NAME_BACKWARDS = re.compile(rf"[{_LETTER}_+-](?:[{_LETTER}_%+-]|[.'](?=[{_LETTER}]))*")
_LAST_LABEL = re.compile(rf"(?:\.|{_SPELT_DOT})[^.\[({{]*$")
_GLUED = re.compile(r"\.(?:com|org|net|edu|gov)(?=[^.]*$)|\.[a-z]{2}(?=[A-Z0-9-][^.]*$)")
_EXAMPLE_DOMAIN = re.compile(
    r"(?:^|\.)(?:example(?:\.\w{2,3}){1,2}|(?:your|my|some)-?(?:domain|company|host|site|org\w*)\.\w+)$"
    r"|\.(?:example|test|invalid|localhost|local|internal)$"
)
_STAND_INS = re.compile(
    "anonymous|bar|email|foo|me|name|nobody|noreply|postgres|root|some(?:body|one)|test|ubuntu"
    "|user(?:name)?|you(?:rname)?",
    re.IGNORECASE,
)
MAX_NAME = 64


def emails(text: str) -> Iterator[Found]:
    for sign, pattern in _SIGNS.items():
        for match in pattern.finditer(text) if sign in text else ():
            at = match.start() - (sign in "[(" and text.endswith(" ", 0, match.start()))
            name = _NAME_BACKWARDS.match(text[max(at - MAX_NAME, 0) : at][::-1])
            domain = _real_domain(match["domain"]) if name else None
            if name and domain:
                end = match.start("domain") + len(domain)
                # In code, `a@b.dot(c)` and `x@w.data` are products of matrices.
                is_product = text.startswith(("(", "[", "_"), end) or (
                    len(name[0]) <= 2 and domain.find(".") <= 2
                )
                in_code = not is_product and not _STAND_INS.fullmatch(name[0][::-1])
                if name[0] != "tig":  # git@host is a repository
                    yield Found(at - len(name[0]), end, "email", in_code)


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
