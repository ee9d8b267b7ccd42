"""Replacing what the finders find."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import quote, unquote

from transforms.personal.emails import emails
from transforms.personal.found import Found
from transforms.personal.keys import keys
from transforms.personal.numbers import numbers
from transforms.personal.passwords import passwords
from transforms.text.content import Content, Span
from transforms.text.hashing import hash_text
from transforms.text.needles import narrowed

# Spaces, dashes, and the digits of Arabic, Persian, Hindi, Bengali and full-width type.
_LOOK_ALIKES = {
    **dict(zip("\xa0\u2009\u202f\u2010\u2011\u2012\u2013＠＋－（）", "   ----@+-()", strict=True)),
    **{chr(ord(zero) + digit): str(digit) for zero in "٠۰०০０" for digit in range(10)},
}
_STAND_INS = bytearray(2**16)
for _character, _plain in _LOOK_ALIKES.items():
    _STAND_INS[ord(_character)] = ord(_plain)
_ESCAPED_PART = re.compile(r"[^/?&#]+")
_PLAIN_ID = re.compile(r"[<>:0-9a-fnruiA-F-]*")
HIDDEN_URL = "hidden_url"
"""The note by which URL dedup knows a redacted URL again. It never leaves the work folder."""
_TAG = re.compile(r"(redacted-[a-z]+)-[a-p]{12}")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def find(text: str, spans: Sequence[Span] = (), is_url: bool = False) -> list[Found]:
    """In order, and without overlaps."""
    in_ascii, points = narrowed(text, _STAND_INS)
    for character in map(chr, points):
        text = text.replace(character, _LOOK_ALIKES[character])
    secrets = [*keys(text, in_ascii), *passwords(text, is_url)]
    hosts = {secret.end for secret in secrets}  # `password@host` is no address
    addresses = (e for e in emails(text, in_ascii) if text.find("@", e.start, e.end) not in hosts)
    candidates = [*secrets, *addresses, *numbers(text, in_ascii)]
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


def redact_name(name: str, seed: str | None = None) -> str:
    """For a URL or an id. A tag made of `seed` keeps apart the names that become alike.

    The seed must be public, since a tag made of what was hidden would confirm a guess.
    """
    if _PLAIN_ID.fullmatch(name):
        return name

    def marked(text: str) -> str:
        if not (found := find(text, is_url=True)):
            return text
        tag = "" if seed is None else f"-{hash_text(seed):016x}"[:13].translate(_AS_LETTERS)
        return _joined(text, found, [f"redacted-{item.kind}{tag}" for item in found])

    def unescaped(part: re.Match[str]) -> str:
        text = unquote(unquote(part[0]))
        redacted = marked(text) if text != part[0] else text
        return part[0] if redacted == text else quote(redacted, safe="=:,;+")

    return marked(_ESCAPED_PART.sub(unescaped, name) if "%" in name else name)


def untagged(name: str) -> str:
    """What `redact_name` gives without a seed, for a name that it gave with one."""
    return _TAG.sub(r"\1", name)


def _joined(text: str, found: Sequence[Found], marks: Sequence[str]) -> str:
    parts, position = list[str](), 0
    for item, mark in zip(found, marks, strict=True):
        parts += text[position : item.start], mark
        position = item.end
    return "".join([*parts, text[position:]])
