"""A site's robots.txt (RFC 9309) and tdmrep.json (TDM Reservation Protocol)."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from protego import Protego

from transforms.lists.sites import ascii_host

ROBOTS, TDMREP = "robots.txt", "tdmrep.json"
MAX_CHARS = 500 * 1024
"""As much as RFC 9309 has crawlers read."""
MAX_LOCATIONS = 1000
_PATHS = {"/robots.txt": ROBOTS, "/.well-known/tdmrep.json": TDMREP}
_AGENT = re.compile(r"^user[ -]?agent[\t :]+([\w*.-]*).*", re.IGNORECASE | re.MULTILINE)
_NO_RULE = re.compile(r"#.*|^[ \t]*site-?maps?\b.*", re.IGNORECASE | re.MULTILINE)


class Rules(NamedTuple):
    kind: str
    text: str

    def bare(self) -> str:
        """Without comments, which hold addresses, and what else says nothing about pages."""
        if self.kind == ROBOTS:
            lines = _NO_RULE.sub("", self.text[:MAX_CHARS].replace("\r", "\n")).splitlines()
            is_html = self.text.lstrip().startswith("<") and "user-agent" not in self.text.lower()
            return "" if is_html else "\n".join(filter(None, map(str.strip, lines)))
        try:
            rules = json.loads(self.text)
        except (ValueError, RecursionError):
            return "[]"
        pairs = [
            (str(rule["location"]), str(rule.get("tdm-reservation")).lower() in ("1", "true"))
            for rule in (rules if isinstance(rules, list) else [rules])
            if isinstance(rule, dict) and rule.get("location")
        ]
        return json.dumps(pairs[:MAX_LOCATIONS])


def kind_of_rules(url: str | None) -> str | None:
    if url and url.endswith((ROBOTS, TDMREP)) and origin_of(url):
        return _PATHS.get("/" + url.partition("://")[2].partition("/")[2])
    return None


def origin_of(url: str | None) -> str:
    """The scheme, host and port, for which a file of rules speaks. Empty for what is no URL."""
    try:
        parts = urlsplit((url or "").strip())
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        return f"{parts.scheme}://{ascii_host(parts.hostname)}:{port}" if parts.hostname else ""
    except ValueError:
        return ""


def _ours_or_other(agents: Sequence[str], line: re.Match[str]) -> str:
    """Protego would copy each rule for each agent, and take `Google` for `Google-Extended`."""
    name = line[1].lower().strip("*") or line[1][:1]
    return f"User-agent: {name if name in ('*', *agents) else '-'}"


def objector(kind: str, bare: str, agents: Sequence[str]) -> Callable[[str], str | None]:
    """For a URL, it gives the agent that may not fetch it, or the location that is reserved."""
    if kind == ROBOTS:
        robots = Protego.parse(_AGENT.sub(partial(_ours_or_other, agents), bare))
        return lambda url: next((name for name in agents if not robots.can_fetch(url, name)), None)
    # A location is written as in robots.txt, and the first that matches decides.
    locations = [
        (Protego.parse(f"User-agent: *\nDisallow: {place}"), place if is_reserved else None)
        for place, is_reserved in json.loads(bare)
    ]
    return lambda url: next((why for rule, why in locations if not rule.can_fetch(url, "*")), None)
