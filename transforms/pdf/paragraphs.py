"""From the lines of columns to paragraphs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median, quantiles

from transforms.pdf.pieces import Piece
from transforms.plain_text import clean
from transforms.text.content import Content, Span

_SENTENCE_END = re.compile(r"[.!?:。！？؟][\"'”’)\]\d]{0,3}$")
_ITEM = re.compile(r"[•◦▪■●‣\uf0b7]|(?:[-–*]|\[\d{1,3}\]|\(?\d{1,2}[.)]|\(?[a-h]\)) +[^\Wa-z\d]")
_CAPTION = re.compile(r"(?i:fig(?:ure|\.)|table) ?(?:\d+|[IVX]+)[:.] [A-Z(]")
_SUFFIX = re.compile("[aeiou]|less|ness|ment|ship|ful|like|wise|ward|hood|tion")
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_BROKEN_WORD = re.compile(r"\b([^\W\d]+(?:-[^\W\d]+)*)[-‐]$")
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uff00-\uffef]")
_ACCENTS = {
    "¨": "\u0308",
    "´": "\u0301",
    "ˆ": "\u0302",
    "˜": "\u0303",
    "ˇ": "\u030c",
    "¸": "\u0327",
}
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([A-Za-zı])")
_LIGATURE = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")
MAX_INTERRUPTIONS = 6
MAX_INDENT = 40


def content_of(columns: list[list[Piece]]) -> Content:
    lines = [line for column in columns for line in column]
    is_typed = 2 * sum(line.is_code for line in lines) > len(lines)
    for line in lines:
        line.text = _tidy(line.text)
        line.is_code &= not is_typed  # all of it came from a typewriter
    words = Counter(_WORD.findall("\n".join(_whole_words(lines)).lower()))
    blocks: list[list[Piece]] = []
    block: list[Piece] = []
    for starts_block, line in _with_breaks(columns):
        if starts_block:
            broken = (b for b in blocks[:-MAX_INTERRUPTIONS:-1] if _resumes(b, line))
            if not (block := next(broken, [])):
                blocks.append(block)
        block.append(line)
    texts, spans, position = [], [], 0
    for block in blocks:
        is_code = len(block) > 1 and all(line.is_code for line in block)
        if text := _as_code(block) if is_code else _as_prose(block, words):
            spans += [Span(position, position + len(text), "code")] * is_code
            texts.append(text)
            position += len(text) + 1
    return Content("\n".join(texts), tuple(spans))


def _tidy(text: str) -> str:
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = _LOOSE_ACCENT.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], text)
        text = unicodedata.normalize("NFC", re.sub("\xad$", "-", text))
    return " ".join(clean(re.sub("[\xad\ufffd-\uffff]", "", text)).split())


def _whole_words(lines: list[Piece]) -> Iterator[str]:
    is_broken = False
    for line in lines:
        text = line.text.partition(" ")[2] if is_broken else line.text
        is_broken = text.endswith("-")
        yield text.rpartition(" ")[0] if is_broken else text


def _with_breaks(columns: list[list[Piece]]) -> Iterator[tuple[bool, Piece]]:
    """Each line, after whether it starts a paragraph."""
    before, room, indent = None, 0.0, 0.0
    for lines in columns:
        edges = [line.right for line in lines]
        right = quantiles(edges, n=5, method="inclusive")[-1] if len(edges) > 1 else edges[0]
        left = min(line.left for line in lines)
        steps = [(b.y - a.y) / b.size for a, b in pairwise(lines)]
        pitch = median(sorted(steps)[: len(steps) * 2 // 3 + 1]) if len(steps) > 2 else 1.3
        for number, line in enumerate(lines):
            is_apart = number > 0 and steps[number - 1] > 1.25 * max(pitch, 1.1)
            shift = (line.left - left - indent) / line.size
            is_last = number == len(steps) or lines[number + 1].size < 0.95 * line.size
            line.is_column_end = is_last and right - line.right < 3 * line.size and len(steps) > 2
            yield not before or _starts_block(before, line, is_apart, room, shift), line
            before, room, indent = line, right - line.right, line.left - left


def _starts_block(before: Piece, line: Piece, is_apart: bool, room: float, shift: float) -> bool:
    """`room` was left at the end of the line before, and `shift` is the change of indentation."""
    if before.is_code and line.is_code:
        return False
    if abs(line.size - before.size) > 0.08 * line.size or _ITEM.match(line.text):
        return True
    if line.has_cells or before.has_cells or _CAPTION.match(line.text):
        return True
    has_ended = bool(_SENTENCE_END.search(before.text))
    first_word = line.width * min(len(line.text.partition(" ")[0]), 15) / max(len(line.text), 1)
    is_short = room > first_word + line.size
    if line.text[:1].islower() and not has_ended and not (before.is_code or line.is_code):
        return is_apart and is_short
    if is_apart or (has_ended and shift > 0.7):
        return True
    return is_short and (has_ended or room > before.width / 3)


def _resumes(block: list[Piece], line: Piece) -> bool:
    """The line goes on with a sentence that a caption or a footnote broke off."""
    last = block[-1]
    return (
        last.is_column_end
        and line.text[:1].islower()
        and abs(line.size - last.size) < 0.02 * line.size
        and not _SENTENCE_END.search(last.text)
    )


def _as_code(lines: list[Piece]) -> str:
    left = min(line.left for line in lines)
    letter = median(line.width / max(len(line.text), 1) for line in lines) or 1
    indents = (min(round((line.left - left) / letter), MAX_INDENT) for line in lines)
    return "\n".join(" " * indent + line.text for indent, line in zip(indents, lines, strict=True))


def _as_prose(lines: list[Piece], words: Counter[str]) -> str:
    parts = []
    for line, after in pairwise([*(line.text for line in lines), ""]):
        head, tail = _BROKEN_WORD.search(line[-60:]), _WORD.match(after)
        if head and tail:
            parts.append(line if _keeps_hyphen(head[1], tail[0], words) else line[:-1])
        elif re.search(r"\S[-–—/]$", line) or _UNSPACED.match(line[-1:]):
            parts.append(line)
        else:
            parts.append(f"{line} ")
    return "".join(parts).strip()


def _keeps_hyphen(head: str, tail: str, words: Counter[str]) -> bool:
    """The document's other words tell `well-known` from `exam-ple`."""
    joined, hyphenated = (words[f"{head}{mark}{tail}".lower()] for mark in ("", "-"))
    if joined or hyphenated:
        return hyphenated > joined
    if tail[0].isupper() != head[-1].isupper() or ("-" in head and words[head.rpartition("-")[2]]):
        return True
    is_head, is_tail = (len(part) > 3 and words[part.lower()] > 0 for part in (head, tail))
    is_long = len(head) > 6 and len(tail) > 3 and not _SUFFIX.match(tail)
    return (is_head and (is_tail or is_long)) or head.lower() in ("self", "well", "non")
