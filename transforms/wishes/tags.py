"""What a page says of its use in its own tags and headers."""

import re
from collections.abc import Iterator, Sequence

from transforms.page import Page

_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_WORD = re.compile(r"([\w.-]+)(\s*:)?")


def meta_tags(page: Page) -> Iterator[tuple[str, str]]:
    """The name in lower case, and the content."""
    for node in page.tree.css("meta[content]"):
        own = node.attributes
        name = own.get("name") or own.get("http-equiv") or own.get("property") or ""
        yield name.strip().lower(), own["content"] or ""


def noai_in(page: Page, agents: Sequence[str]) -> str | None:
    """Where the page says `noai` to all, or to one of the agents."""
    if any(_says_noai(value, agents) for value in page.headers.get_all("X-Robots-Tag")):
        return "X-Robots-Tag"
    for name, content in meta_tags(page) if page.around(b"noai") else ():
        if name in ("robots", "x-robots-tag", *agents) and _says_noai(content, agents):
            return f"meta {name}"
    return None


def _says_noai(directives: str, agents: Sequence[str]) -> bool:
    """An agent's name with a colon limits what follows to that agent."""
    is_for_us = True
    for word, colon in _WORD.findall(directives.lower()):
        if colon and word not in _WITH_VALUES and not word.isdecimal():
            is_for_us = word in agents
        elif word == "noai" and is_for_us:
            return True
    return False


def tdm_reservation(page: Page) -> bool | None:
    """None where the page says nothing. Its tag overrules its header."""
    name = "tdm-reservation"
    tags = meta_tags(page) if page.around(name.encode()) else ()
    for values in ([value for own, value in tags if own == name], page.headers.get_all(name)):
        if said := {value.strip() for value in values} & {"0", "1"}:
            return "1" in said
    return None
