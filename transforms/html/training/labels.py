"""Labels for the extractor's model: which blocks of a page its reference text holds."""

from collections import Counter, defaultdict

import numpy as np

from transforms.html.page import CODE, Block
from transforms.html.training.references import words

SEED = 3
"""Runs of words are found from seeds of this length."""
MIN_WORDS = 40
CUT_OFF = 250
"""Words in paragraphs like the text's own that show a reference to stop too soon."""


def coverage(blocks: list[str], reference: str) -> tuple[np.ndarray, np.ndarray]:
    """Each block's number of words, and how many of them the reference holds.

    A word of the reference counts once, so of a headline and its copy in a menu only one does.
    """
    block_words = [words(block) for block in blocks]
    page = [word for block in block_words for word in block]
    wanted = words(reference)
    covered, used = np.zeros(len(page), bool), np.zeros(len(wanted), bool)
    for length, at, source in sorted(_runs(page, wanted), key=lambda run: -run[0]):
        free = ~covered[at : at + length] & ~used[source : source + length]
        if free.sum() >= SEED:
            covered[at : at + length] |= free
            used[source : source + length] |= free
    lengths = np.array([len(block) for block in block_words])
    starts = np.cumsum(lengths) - lengths
    _cover_short_lines(block_words, starts, reference, covered, used)
    totals = np.concatenate([[0], np.cumsum(covered)])
    return lengths, totals[starts + lengths] - totals[starts]


def _runs(page: list[str], wanted: list[str]) -> list[tuple[int, int, int]]:
    """Maximal common runs, as their length and their start in either list."""
    seeds = defaultdict(list)
    for source in range(len(wanted) - SEED + 1):
        seeds[tuple(wanted[source : source + SEED])].append(source)
    runs = []
    for at in range(len(page) - SEED + 1):
        for source in seeds.get(tuple(page[at : at + SEED]), [])[:30]:
            if at and source and page[at - 1] == wanted[source - 1]:
                continue
            length, longest = SEED, min(len(page) - at, len(wanted) - source)
            while length < longest and page[at + length] == wanted[source + length]:
                length += 1
            runs.append((length, at, source))
    return runs


def _cover_short_lines(
    blocks: list[list[str]],
    starts: np.ndarray,
    reference: str,
    covered: np.ndarray,
    used: np.ndarray,
) -> None:
    """Gives each line that is too short for a seed to the equal block nearest to covered text."""
    anchors = np.flatnonzero(covered)
    candidates = defaultdict(list)
    for block, start in zip(blocks, starts, strict=True):
        if 0 < len(block) < SEED and len(anchors) and not covered[start]:
            candidates[tuple(block)].append((np.abs(anchors - start).min(), start))
    source = 0
    for line in map(words, reference.splitlines()):
        if candidates.get(tuple(line)) and not used[source]:
            nearest = min(candidates[tuple(line)])
            candidates[tuple(line)].remove(nearest)
            covered[nearest[1] : nearest[1] + len(line)] = nearest[0] < 100
        source += len(line)


def doubtful(blocks: list[Block], words: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The blocks that a reference lacks although they are plainly part of its text.

    Some references stop part-way or leave out code, and all hold only one copy of a paragraph.
    """
    is_wanted = 2 * wanted > words
    letters: Counter[int] = Counter()
    for block, count in zip(blocks, wanted, strict=True):
        letters[block.path] += count
    main, most = letters.most_common(1)[0]
    is_peer = np.array([b.path == main and not (b.hidden or b.linked > 50) for b in blocks])
    found = np.zeros(len(blocks), bool)
    if most < MIN_WORDS or not is_wanted.any():
        return found
    first, last = np.flatnonzero(is_wanted)[[0, -1]]
    if (words * is_peer)[last + 1 :].sum() > CUT_OFF:
        end = np.flatnonzero(is_peer)[-1]
        found[last + 1 : end + 1], last = True, end
    texts = {block.text.strip() for block, one in zip(blocks, is_wanted, strict=True) if one}
    for i in range(first, last):
        is_copy = words[i] > 10 and blocks[i].text.strip() in texts
        found[i] |= is_copy or blocks[i].kind == CODE or (is_peer[i] and words[i] > MIN_WORDS)
    return found & ~is_wanted
