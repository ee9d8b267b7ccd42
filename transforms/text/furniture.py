"""Which of a page's frequent lines are furniture, and which its own text needs.

In millions of pages "Pros", "Yes." and "1 tsp salt" are all frequent, so a count cannot tell. A
line is cut for what it says, such as "Subscribe to our newsletter", or for where it stands: above
or below all of the page's own text, and not leading into it or out of it. Within the text, only
another page's paragraphs or menus go, and whole sentences on another subject.
"""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import chain, groupby
from statistics import median

import numpy as np

from transforms.document import Text
from transforms.lists.word_lists import DATA, Phrases, shipped_lists
from transforms.text.words import split_words

CUE_FILES = [DATA / "furniture_labels.txt", DATA / "furniture_notices.txt"]
NOTICE_WORDS = 60
HEADING_WORDS, PARAGRAPH_WORDS = 3, 10
MENU_LINES, ENTRY_LINES = 8, 2
TOPIC_WORD_CHARS, TOPIC_SHARE, OWN_TOPIC_SHARE = 5, 0.25, 0.35
SHORT_PASSAGE_WORDS, LONG_PASSAGE_WORDS = 80, 200

_CODE = re.compile(
    r"^(\t|    |  (?=\S))(?=.*[=(\[{}<])|[;{}]\s*$|\w\(.*\)[:,]?\s*$|^\s*("
    r"#\s*(include|define|if\w*|endif|pragma)\b|#!|//|/\*|\*/|</?\w.*>\s*$|@\w+\s*$|[])]"
    r"|(import|package|using|return)\b( [\w.,* ]+)?\s*$|from [\w.]+ import "
    r"|(def|class|if|elif|else|for|while|try|except|with)\b.*:\s*$|(end|fi|done|pass)\s*$"
    r"|[\w.\[\]]+ [-+:]?= )"
)
_QUANTITY = re.compile(r"(?<![\w.,:/-])(?!(19|20)\d\d\b)[\d¼-¾⅓-⅞][\d/.,–-]{0,4}\s?[^\W\d]")
_BULLET = re.compile(r"\s*([•‣◦▪●·*–▢☐-]|\d+[.)])\s")
_ENTRY = re.compile(r"\s*([a-z_]|\w+( \w+)?: \S)")
"""A name in lower case, or a label with its value: not a menu's item."""
_COPYRIGHT = re.compile(r"(?<!\w)©")
_LEADS_ON = (":", "?", "：", "？", "؟")
_QUOTES = tuple("\"'“‘«„「『>")


class Line(IntEnum):
    """A frequent line, as one page has it."""

    COMMON = 0
    MOVED = 1
    """Part of a passage that stays on another page."""
    AT_HOME = 2
    """Part of a passage that stays on this one."""


def furniture(body: Text, frequent: Mapping[int, tuple[Line, int]], is_manual: bool) -> list[int]:
    """The lines to cut, given the kind and the words of each frequent one. Some line always stays.

    A manual says the same things on many pages, so it loses only notices and long passages.
    """
    lines = body.lines
    filled = np.flatnonzero(body.line_lengths).tolist()
    others = {n for n, (kind, _) in frequent.items() if kind != Line.AT_HOME or _is_label(lines[n])}
    groups = [list(group) for _, group in groupby(filled, others.__contains__)]
    cut: list[int] = []
    for index, numbers in enumerate(groups):
        if numbers[0] in others:
            before = lines[groups[index - 1][-1]] if index else None
            after = lines[groups[index + 1][0]] if index + 1 < len(groups) else None
            run = _Run(body, {n: frequent[n] for n in numbers}, before, after)
            stays = run.staying(is_manual)
            cut += (n for i, n in enumerate(numbers) if run.said[i] or not stays[i])
    return cut if len(cut) < len(filled) else []


class _Run:
    """Frequent lines that follow each other, between the page's own lines `before` and `after`."""

    def __init__(
        self, body: Text, lines: dict[int, tuple[Line, int]], before: str | None, after: str | None
    ) -> None:
        self.body, self.numbers, self.before, self.after = body, list(lines), before, after
        self.texts = [body.lines[number] for number in lines]
        self.kinds, self.words = zip(*lines.values(), strict=True)
        self.moved = [words for kind, words in lines.values() if kind == Line.MOVED]
        self.is_led_into = before is not None and before.rstrip().endswith(_LEADS_ON)
        self.said = list(map(says_furniture, self.texts))
        self.said[0] &= not self.is_led_into or self.words[0] < PARAGRAPH_WORDS

    def staying(self, is_manual: bool) -> list[bool]:
        """For each line, whether its place lets it stay."""
        every = [True] * len(self.texts)
        if is_manual and sum(self.moved) <= LONG_PASSAGE_WORDS:
            return every
        if not any(self.said) and self._is_part_of_text():
            return every
        needed = self._needed()
        if self.before is None and self.after is not None:
            return self._with_heading(_reach(needed[::-1], self.said[::-1])[::-1])
        if self.after is None and self.before is not None:
            return _reach(needed, self.said)
        if 2 * sum(self.said) >= len(every):
            return needed
        if self.is_led_into or self.texts[0].lstrip().startswith(_QUOTES):
            return every
        if self._is_copied():
            return [need or k == Line.COMMON for need, k in zip(needed, self.kinds, strict=True)]
        if min(self.words) >= PARAGRAPH_WORDS and not any(needed):
            return [self._topic_share() >= TOPIC_SHARE] * len(every)
        return every

    def _needed(self) -> list[bool]:
        """For each line, whether it is structured, or goes on from the text or leads into it."""
        first, last = self.texts[0], self.texts[-1]
        needed = list(map(_is_structured, self.texts))
        if self.before is not None:
            needed[0] |= self.is_led_into or _same_list(self.before, first)
        if self.after is not None:
            is_short = len(needed) == 1 and self.words[0] <= HEADING_WORDS
            needed[-1] |= (is_short and last.lstrip()[0].isupper()) or last.endswith(_LEADS_ON)
            needed[-1] |= _same_list(last, self.after) or _starts_list(self.after)
        return [need and not says for need, says in zip(needed, self.said, strict=True)]

    def _with_heading(self, stays: list[bool]) -> list[bool]:
        """A list that stays keeps the short line above it."""
        first = stays.index(True) if any(stays) else 0
        if first and self.words[first - 1] <= HEADING_WORDS and _starts_list(self.texts[first]):
            stays[first - 1] = True
        return stays

    def _is_part_of_text(self) -> bool:
        """A manual's entries, or a short passage on the page's subject, such as its opening."""
        if sum(bool(_ENTRY.match(x)) for x in self.texts) >= max(ENTRY_LINES, len(self.texts) / 3):
            return True
        is_short = sum(self.words) <= (SHORT_PASSAGE_WORDS if self.before else LONG_PASSAGE_WORDS)
        is_passage = max(self.moved, default=0) >= PARAGRAPH_WORDS
        return is_passage and is_short and self._topic_share() >= OWN_TOPIC_SHARE

    def _is_copied(self) -> bool:
        """Whether another page has these lines together, and they are paragraphs or a menu."""
        is_menu = len(self.moved) >= MENU_LINES and median(self.moved) <= HEADING_WORDS
        return is_menu or max(self.moved, default=0) >= 2 * PARAGRAPH_WORDS

    def _topic_share(self) -> float:
        """The share of the lines' long words that the rest of the page has too."""
        words = self.body.words[self.body.words.lengths >= TOPIC_WORD_CHARS]
        is_inside = np.isin(self.body.line_numbers(words), self.numbers)
        recurs = np.isin(words.hashes[is_inside], words.hashes[~is_inside])
        return float(recurs.mean()) if len(recurs) else 1.0


def _reach(needed: Sequence[bool], said: Sequence[bool]) -> list[bool]:
    """Outwards from the text: up to the last line that it needs before any plain furniture."""
    end = said.index(True) if any(said) else len(said)
    last = max((i for i in range(end) if needed[i]), default=-1)
    return [i <= last for i in range(len(needed))]


@lru_cache(maxsize=2**14)
def _is_structured(line: str) -> bool:
    """Code, an ingredient or a step."""
    if _CODE.search(line):
        return True
    found = _QUANTITY.search(line, 0, 200) if len(line) <= 200 else None
    return bool(found) and (_starts_list(line) or line.rstrip().endswith("."))


def _starts_list(line: str) -> bool:
    bullet = _BULLET.match(line)
    return bool(
        _QUANTITY.match(line.lstrip()) or (bullet and _QUANTITY.match(line[bullet.end() :]))
    )


def _same_list(a: str, b: str) -> bool:
    return bool(_BULLET.match(a) and _BULLET.match(b))


def _is_label(line: str) -> bool:
    return line.count(" ") < PARAGRAPH_WORDS and says_furniture(line)


@cache
def _cues() -> tuple[Phrases, Phrases]:
    labels, notices = (chain(*shipped_lists(file.stem).values()) for file in CUE_FILES)
    return Phrases(labels), Phrases(notices)


@lru_cache(maxsize=2**14)
def says_furniture(line: str) -> bool:
    """Whether the words themselves are a site's, in any language that we have lists for."""
    if len(line) > 12 * NOTICE_WORDS or _CODE.search(line):
        return False
    words, (labels, notices) = split_words(line), _cues()
    if words.count() > NOTICE_WORDS:
        return False
    return bool(_COPYRIGHT.search(line)) or notices.hits(words).total > 0 or labels.cover(words)
