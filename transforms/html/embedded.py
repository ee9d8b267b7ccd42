"""Text that a page carries as JSON, for a script to show or a search engine to read."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from transforms.html.page import Page

MIN_LETTERS = 200
"""A page with less text is a shell, and a framework's shorter string is no article."""
MAX_SCRIPT = 2**20

_ARTICLE = frozenset(("articleBody",))
_IN_A_SHELL = _ARTICLE | frozenset(("body", "bodyHtml", "content", "contentHtml", "rendered"))
"""The keys under which web frameworks keep an article."""
_IN_LINKED_DATA = _ARTICLE | frozenset(("text", "reviewBody", "recipeIngredient"))
_TAG = re.compile(r"</(?:a|b|div|em|h\d|i|li|p|strong)>|<br ?/?>", re.IGNORECASE)


def embedded_html(page: Page, shown: int) -> str:
    """The page's text as HTML, if its data holds far more than the `shown` characters."""
    is_shell = shown < MIN_LETTERS
    texts: dict[str, None] = {}
    for is_linked, script in page.data:
        if not (is_linked or is_shell) or not 2 * shown < len(script) <= MAX_SCRIPT:
            continue
        source = str(script, "utf-8", "replace")
        if not (is_shell or '"articleBody"' in source):
            continue
        try:
            data = json.loads(source.strip().rstrip(";"), strict=False)
        except (ValueError, RecursionError):
            continue
        keys = _ARTICLE if not is_shell else _IN_LINKED_DATA if is_linked else _IN_A_SHELL
        found = _strings(data, keys)
        texts |= dict.fromkeys(text for text in found if is_linked or len(text) >= MIN_LETTERS)
    if sum(map(len, texts)) < max(MIN_LETTERS / 2, 2 * shown):
        return ""
    return "".join(map(_as_html, texts))


def _strings(data: Any, keys: frozenset[str]) -> Iterator[str]:
    """In the order of the source."""
    stack = [("", data)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((key, item) for item in reversed(value))
        elif isinstance(value, str) and key in keys and not value.startswith(("{", '["', "[{")):
            yield value


def _as_html(text: str) -> str:
    if _TAG.search(text) or _TAG.search(text := html.unescape(text)):
        return f"<div>{text}</div>"
    return "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines())
