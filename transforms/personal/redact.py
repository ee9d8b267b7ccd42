"""Replacing what the finders find."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import quote, unquote

from transforms.personal.emails import emails
from transforms.personal.found import Found
from transforms.personal.keys import keys
from transforms.personal.numbers import numbers
from transforms.text.content import Content, Span
from transforms.text.hashing import hash_text

# Spaces, dashes, and the digits of Arabic, Persian, Hindi, Bengali and full-width type.
_LOOK_ALIKE = re.compile("[\xa0\u2009\u202f\u2010-\u2013٠-٩۰-۹०-९০-৯０-９＠＋－（）]")
_ESCAPED_PART = re.compile(r"[^/?&#]+")
_PLAIN_ID = re.compile(r"[<>:0-9a-fnruiA-F-]*")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def _in_ascii(match: re.Match[str]) -> str:
    character = match[0]
    if character.isdecimal():
        return str(int(character))
    return "-" if "\u2010" <= character <= "\u2013" else unicodedata.normalize("NFKC", character)


def find(text: str, spans: Sequence[Span] = ()) -> list[Found]:
    """In order, and without overlaps."""
    if not text.isascii():
        text = _LOOK_ALIKE.sub(_in_ascii, text)
    candidates = [*keys(text), *emails(text), *numbers(text)]
    ends = [span.end for span in spans] if candidates else []
    result: list[Found] = []
    for found in sorted(candidates, key=lambda f: (f.start, -f.end)):
        index = bisect_right(ends, found.start)
        if not found.in_code and index < len(spans) and spans[index].start < found.end:
            continue
        if result and found.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(result[-1].end, found.end))
        else:
            result.append(found)
    return result


def replaced(content: Content, found: Sequence[Found]) -> Content:
    """The text with `[EMAIL]`, `[PHONE]` and so on, and with its spans moved to match."""
    marks = [f"[{item.kind.upper()}]" for item in found]
    starts = [item.start for item in found]
    shifts = [0, *accumulate(len(m) - f.end + f.start for m, f in zip(marks, found, strict=True))]

    def moved(edge: int) -> int:
        count = bisect_left(starts, edge)
        return max(edge, found[count - 1].end) + shifts[count] if count else edge

    spans = (Span(moved(span.start), moved(span.end), span.kind) for span in content.spans)
    return Content(_joined(content.text, found, marks), tuple(s for s in spans if s.start < s.end))


def redact_text(text: str) -> str:
    return replaced(Content(text), find(text)).text


def redact_name(name: str) -> str:
    """For a URL or an id. Each replacement ends in a hash, so that different names stay so."""
    if _PLAIN_ID.fullmatch(name):
        return name

    def unescaped(part: re.Match[str]) -> str:
        text = unquote(unquote(part[0]))
        redacted = _tagged(text) if text != part[0] else text
        return part[0] if redacted == text else quote(redacted, safe="=:,;+")

    return _tagged(_ESCAPED_PART.sub(unescaped, name) if "%" in name else name)


def _tagged(text: str) -> str:
    found = find(text)
    tags = (f"{hash_text(text[f.start : f.end]):016x}"[:12].translate(_AS_LETTERS) for f in found)
    marks = [f"redacted-{item.kind}-{tag}" for item, tag in zip(found, tags, strict=True)]
    return _joined(text, found, marks)


def _joined(text: str, found: Sequence[Found], marks: Sequence[str]) -> str:
    parts, position = list[str](), 0
    for item, mark in zip(found, marks, strict=True):
        parts += text[position : item.start], mark
        position = item.end
    return "".join([*parts, text[position:]])
