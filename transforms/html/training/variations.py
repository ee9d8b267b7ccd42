"""Rearranged copies of labelled pages, which teach the model what not to rely on."""

import random
from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from transforms.html.page import Block, Box, Page


class Labelled(NamedTuple):
    page: Page
    words: np.ndarray
    """Each block's number of words."""
    wanted: np.ndarray
    """How many of them the reference holds."""


class Part(NamedTuple):
    """A block, or a box with what it holds."""

    content: "Block | list[Part]"
    label: str
    words: int
    wanted: int


def as_tree(labelled: Labelled) -> Part:
    page, words, wanted = labelled
    open_parts: list[tuple[int, Part]] = []
    done = 0
    for box in page.boxes:
        for i in range(done, box.end):
            open_parts.append((i, Part(page.blocks[i], "", int(words[i]), int(wanted[i]))))
        done = max(done, box.end)
        inside = []
        while open_parts and open_parts[-1][0] >= box.start:
            inside.append(open_parts.pop()[1])
        open_parts.append((box.start, _box(box.label, inside[::-1])))
    return open_parts[0][1]


def as_page(root: Part, like: Page) -> Labelled:
    page, counts = Page(like.title), []
    page.description, page.genres = like.description, like.genres

    def add(part: Part) -> None:
        start = len(page.blocks)
        if isinstance(part.content, Block):
            page.blocks.append(copy(part.content))
            counts.append((part.words, part.wanted))
            return
        for child in part.content:
            add(child)
        if part is not root and start < len(page.blocks):
            page.close(part.label, start)

    add(root)
    page.boxes.append(Box("html", 0, len(page.blocks)))
    words, wanted = np.array(counts).reshape(-1, 2).T
    return Labelled(page, words, wanted)


def shortened(root: Part, rng: random.Random) -> Part:
    """With the first few blocks of its text, or some share of them."""
    blocks = [part for part in _parts(root) if isinstance(part.content, Block)]
    main = [i for i, block in enumerate(blocks) if 2 * block.wanted > block.words]
    if len(main) < 6:
        return root
    most = min(12, len(main) - 2) if rng.random() < 0.6 else len(main) - 2
    gone = set(map(id, blocks[main[rng.randint(2, most)] : main[-1] + 1]))
    return _edited(root, lambda part: [] if id(part) in gone else None)


def thinned(root: Part, rng: random.Random) -> Part:
    """Without some of its smaller parts, wanted or not."""
    rate = rng.choice((0.05, 0.15, 0.3))
    return _edited(
        root, lambda part: [] if 4 * part.wanted < root.wanted and rng.random() < rate else None
    )


def furnished(root: Part, donor: Part, rng: random.Random) -> Part:
    """With another page's furniture, each piece on the side of the text on which it stood."""
    pieces = [piece for piece in _furniture(donor) if piece[0].words > 3]
    own = list(_furniture(root))
    additions: dict[int, list[Part]] = {}
    weights = [piece.words**0.7 for piece, _ in pieces]
    chosen = rng.choices(pieces, weights, k=4) if pieces else []
    for piece, side in {id(pair[0]): pair for pair in chosen}.values():
        if places := [place for place, other in own if other == side]:
            additions.setdefault(id(rng.choice(places)), []).append(piece)
    return _edited(
        root, lambda part: [part, *additions[id(part)]] if id(part) in additions else None
    )


def transplanted(root: Part, donor: Part) -> Part:
    """Its text in another page's frame."""
    core, place = _core(root), _core(donor)
    if place is donor or core is root:
        return root
    return _edited(donor, lambda part: [core] if part is place else [] if _is_stray(part) else None)


def followed(root: Part, donor: Part) -> Part:
    """With another page's text after its own, as where a page scrolls on without end."""
    core, other = _core(root), _changed(_core(donor), is_wanted=False)
    if core is root or donor is root:
        return root
    return _edited(root, lambda part: [core, other] if part is core else None)


def parted(root: Part, donor: Part, rng: random.Random) -> Part:
    """With the end of its text in a box of its own, perhaps behind another page's furniture."""
    box = max(_parts(root), key=_own_text)
    if isinstance(box.content, Block) or box is root:
        return root
    ends = [i for i, part in enumerate(box.content) if part.wanted > 20]
    if len(ends) < 4:
        return root
    at = ends[-rng.randint(1, min(3, len(ends) // 2))]
    between = [piece for piece, _ in _furniture(donor) if 0 < piece.words < 60]
    between = rng.sample(between, min(rng.randint(0, 2), len(between)))
    label = rng.choice(("div", "section", rng.choice(list(_parts(donor))).label or "div"))
    tail = _changed(_box(label, box.content[at:]), is_wanted=True)
    parts = [_box(box.label, box.content[:at]), *between, tail]
    return _edited(root, lambda part: parts if part is box else None)


def _own_text(box: Part) -> int:
    if isinstance(box.content, Block):
        return 0
    return sum(part.wanted for part in box.content if isinstance(part.content, Block))


def _changed(part: Part, is_wanted: bool) -> Part:
    """A copy that is no peer of the original."""
    if isinstance(part.content, list):
        return _box(part.label, [_changed(child, is_wanted) for child in part.content])
    block = copy(part.content)
    block.path ^= 1
    return Part(block, "", part.words, part.wanted * is_wanted)


def _is_stray(part: Part) -> bool:
    return isinstance(part.content, Block) and part.wanted > 0


def _core(part: Part) -> Part:
    """The smallest box that holds nearly all that is wanted."""
    wanted = part.wanted
    while isinstance(part.content, list):
        inner = max(part.content, key=lambda child: child.wanted)
        if inner.wanted < 0.98 * wanted:
            break
        part = inner
    return part


def _furniture(root: Part) -> Iterator[tuple[Part, int]]:
    """The largest parts with nothing wanted, and whether before (-1), in or after (1) the text."""
    stack, passed = [root], 0
    while stack:
        part = stack.pop()
        if not part.wanted:
            yield part, (passed > 0.95 * root.wanted) - (passed < 0.05 * root.wanted)
        elif isinstance(part.content, Block):
            passed += part.wanted
        else:
            stack += reversed(part.content)


def _box(label: str, parts: list[Part]) -> Part:
    return Part(parts, label, sum(p.words for p in parts), sum(p.wanted for p in parts))


def _parts(part: Part) -> Iterator[Part]:
    yield part
    for child in part.content if isinstance(part.content, list) else ():
        yield from _parts(child)


def _edited(box: Part, edit: Callable[[Part], list[Part] | None]) -> Part:
    """`edit` gives what replaces a part, or None to look inside it."""
    if isinstance(box.content, Block):
        return box
    parts = []
    for child in box.content:
        replacement = edit(child)
        parts += [_edited(child, edit)] if replacement is None else replacement
    return _box(box.label, [part for part in parts if part.content])
