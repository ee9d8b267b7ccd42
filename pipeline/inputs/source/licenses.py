"""The licence of a source file: its own SPDX line, or the nearest licence file's."""

import re
from functools import cache

LICENSE_FILE = re.compile(r"(?:un)?licen[cs]e(?:[-_.][\w.-]+)?|copying(?:\.\w+)?", re.IGNORECASE)
MIN_SIMILARITY = 0.6
_SPDX_LINE = re.compile(
    r"^\W*SPDX-License-Identifier: *(\(?[\w.+-]+\)?(?: +(?:AND|OR|WITH) +\(?[\w.+-]+\)?)*)", re.M
)


def declared_license(text: str) -> str | None:
    match = _SPDX_LINE.search(text, 0, 4096)
    return match[1].rstrip("-") if match else None


def license_of_text(text: str) -> str | None:
    """The SPDX name of the licence that shares the most wording with it."""
    own = _wording(text)
    similarity, name = max((len(own & known) / len(own | known), name) for name, known in _known())
    return name if similarity >= MIN_SIMILARITY else declared_license(text)


def _wording(text: str) -> set[tuple[str, str, str]]:
    words = re.findall(r"[a-z]+|\d+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


@cache
def _known() -> list[tuple[str, set[tuple[str, str, str]]]]:
    from identify.vendor.licenses import LICENSES

    return [(name, _wording(text)) for name, text in LICENSES]
