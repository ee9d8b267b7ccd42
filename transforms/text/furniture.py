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
from itertools import chain, compress, groupby
from statistics import median

import numpy as np

from transforms.document import Text
from transforms.lists.word_lists import DATA, Phrases, shipped_lists
from transforms.text.words import split_words

CUE_FILES = [DATA / "furniture_labels.txt", DATA / "furniture_notices.txt"]
NOTICE_WORDS = 60
HEADING_WORDS, PARAGRAPH_WORDS = 3, 10
MENU_LINES = 8
TOPIC_WORD_CHARS, TOPIC_SHARE, LEAD_SHARE = 5, 0.25, 0.35

_CODE = re.compile(
    r"^(\t|    |  (?=\S))(?=.*[=(\[{}<])|[;{}]\s*$|\w\(.*\)[:,]?\s*$|^\s*("
    r"#\s*(include|define|if\w*|endif|pragma)\b|#!|//|/\*|\*/|</?\w.*>\s*$|@\w+\s*$|[])]"
    r"|(import|package|using|return)\b( [\w.,* ]+)?\s*$|from [\w.]+ import "
    r"|(def|class|if|elif|else|for|while|try|except|with)\b.*:\s*$|(end|fi|done|pass)\s*$"
    r"|[\w.\[\]]+ [-+:]?= )"
)
_QUANTITY = re.compile(r"(?<![\w.,:/-])(?!(19|20)\d\d\b)[\d¼-¾⅓-⅞][\d/.,–-]{0,4}\s?[^\W\d]")
_BULLET = re.compile(r"\s*([•‣◦▪●·*–▢☐-]|\d+[.)])\s")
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


def furniture(body: Text, frequent: Mapping[int, Line], words: Mapping[int, int]) -> list[int]:
    """The lines to cut, given the frequent ones and their words. Some line always stays."""
    lines = body.lines
    filled = [number for number, line in enumerate(lines) if line and not line.isspace()]
    own = set(filled).difference(
        n for n, kind in frequent.items() if kind is not Line.AT_HOME or _is_label(lines[n])
    )
    runs = [list(run) for _, run in groupby(filled, own.__contains__)]
    cut: list[int] = []
    for index, run in enumerate(runs):
        if run[0] not in own:
            before = lines[runs[index - 1][-1]] if index else None
            after = lines[runs[index + 1][0]] if index + 1 < len(runs) else None
            cut += compress(
                run,
                _cuts(
                    body, run, [frequent[n] for n in run], [words[n] for n in run], before, after
                ),
            )
    return cut if len(cut) < len(filled) else []


def _cuts(
    body: Text,
    numbers: list[int],
    kinds: list[Line],
    words: list[int],
    before: str | None,
    after: str | None,
) -> list[bool]:
    """For a run of frequent lines. `before` and `after` are the page's own lines around it."""
    run = [body.lines[n] for n in numbers]
    said = list(map(says_furniture, run))
    is_led_into = before is not None and before.rstrip().endswith(_LEADS_ON)
    said[0] &= not is_led_into or words[0] < PARAGRAPH_WORDS
    needed = [not says and _is_structured(line) for line, says in zip(run, said, strict=True)]
    if before is not None and not said[0]:
        needed[0] |= is_led_into or _same_list(before, run[0])
    if after is not None and not said[-1]:
        is_heading = len(run) == 1 and words[0] <= HEADING_WORDS and run[0].lstrip()[0].isupper()
        needed[-1] |= is_heading or run[-1].rstrip().endswith(_LEADS_ON)
        needed[-1] |= _same_list(run[-1], after) or _starts_list(after)

    is_excerpt = before is None and kinds[-1] is Line.MOVED and words[-1] >= 2 * PARAGRAPH_WORDS
    if is_excerpt and not said[-1] and _topic_share(body, numbers) >= LEAD_SHARE:
        stays = [True] * len(run)  # the page's opening, which listings show
    elif before is None and after is not None:
        stays = _reach(needed[::-1], said[::-1])[::-1]
        first = stays.index(True) if any(stays) else 0
        if (
            first
            and not said[first - 1]
            and words[first - 1] <= HEADING_WORDS
            and _starts_list(run[first])
        ):
            stays[first - 1] = True  # the list's heading
    elif after is None and before is not None:
        stays = _reach(needed, said)
    elif 2 * sum(said) >= len(run):
        stays = needed
    elif is_led_into or run[0].lstrip().startswith(_QUOTES):
        stays = [True] * len(run)
    elif _is_copied(kinds, words):
        stays = [need or kind is Line.COMMON for need, kind in zip(needed, kinds, strict=True)]
    elif min(words) >= PARAGRAPH_WORDS and not any(needed):
        stays = [_topic_share(body, numbers) >= TOPIC_SHARE] * len(run)
    else:
        stays = [True] * len(run)
    return [says or not stay for says, stay in zip(said, stays, strict=True)]


def _reach(needed: Sequence[bool], said: Sequence[bool]) -> list[bool]:
    """Outwards from the text: up to the last line that it needs before any plain furniture."""
    end = said.index(True) if any(said) else len(said)
    last = max((i for i in range(end) if needed[i]), default=-1)
    return [i <= last for i in range(len(needed))]


def _is_copied(kinds: list[Line], words: list[int]) -> bool:
    """Whether another page has these lines together, and they are paragraphs or a menu."""
    moved = [count for count, kind in zip(words, kinds, strict=True) if kind is Line.MOVED]
    is_menu = len(moved) >= MENU_LINES and median(moved) <= HEADING_WORDS
    return is_menu or max(moved, default=0) >= 2 * PARAGRAPH_WORDS


def _topic_share(body: Text, numbers: list[int]) -> float:
    """The share of these lines' long words that the rest of the page has too."""
    words = body.words[body.words.lengths >= TOPIC_WORD_CHARS]
    is_inside = np.isin(body.line_numbers(words), numbers)
    recurs = np.isin(words.hashes[is_inside], words.hashes[~is_inside])
    return float(recurs.mean()) if len(recurs) else 1.0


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
