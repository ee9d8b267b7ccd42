"""The document that stages work on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers.languages import UNDETERMINED
from transforms.text.content import Content, Span
from transforms.text.hashing import Hashes
from transforms.text.splitting import split_lines
from transforms.text.words import DIGIT, LATIN_END, Words, split_words
from transforms.verdicts import Measure, Removal


class Text:
    """A text with its spans, split into lines and words once, when first asked."""

    def __init__(self, content: Content) -> None:
        self.string, self.spans = content

    def __reduce__(self) -> tuple[type["Text"], tuple[Content]]:
        """Its lines and words are many times its size, and quickly found again."""
        return type(self), (Content(self.string, self.spans),)

    @cached_property
    def utf8(self) -> bytes:
        return self.string.encode()

    @property
    def size(self) -> int:
        """In bytes of UTF-8."""
        return len(self.string) if self.string.isascii() else len(self.utf8)

    @cached_property
    def lines(self) -> list[str]:
        return self.string.split("\n")

    @property
    def line_starts(self) -> NDArray[np.intp]:
        """Where each line starts, and then where one more would."""
        return self._line_columns[0]

    @property
    def line_lengths(self) -> NDArray[np.intp]:
        """Without white space at their ends."""
        return self._line_columns[1]

    @property
    def line_hashes(self) -> Hashes:
        """Of the same characters. A blank line's is 0."""
        return self._line_columns[2]

    @cached_property
    def is_prose_line(self) -> NDArray[np.bool_]:
        """For each line: it is not blank, and holds no code or math."""
        filled = self.line_hashes != 0
        if not self.spans:
            return filled
        return filled & ~self._meets_span(self.line_starts[:-1], self.line_starts[1:] - 1)

    @cached_property
    def prose_lines(self) -> list[str]:
        """Without white space at their ends."""
        return list(map(str.strip, compress(self.lines, self.is_prose_line.tolist())))

    @property
    def filled_lines(self) -> int:
        return int(np.count_nonzero(self.line_hashes))

    @cached_property
    def words(self) -> Words:
        return split_words(self.string)

    @cached_property
    def prose_words(self) -> Words:
        """The words outside code and math."""
        if not self.spans:
            return self.words
        firsts = self.words.starts.searchsorted(self._edges)
        return self._words_of(np.arange(len(firsts) - 1) % 2 == 0, firsts)

    @cached_property
    def words_of_prose_lines(self) -> Words:
        return self._words_of(self.is_prose_line, self.line_firsts) if self.spans else self.words

    @cached_property
    def prose(self) -> str:
        """The text outside code and math."""
        if not self.spans:
            return self.string
        return " ".join([self.string[a:b] for a, b in self._edges.reshape(-1, 2).tolist()])

    @cached_property
    def is_latin(self) -> bool:
        """Whether most of the prose is in Latin letters, by a sample of its words."""
        starts = self.prose_words.starts[self.prose_words.kinds != DIGIT]
        sample = starts[:: len(starts) // 32 + 1].tolist()
        return 2 * sum(self.string[start] < LATIN_END for start in sample) > len(sample)

    def line_numbers(self, words: Words) -> NDArray[np.intp]:
        return self.line_starts.searchsorted(words.starts, "right") - 1

    @cached_property
    def line_firsts(self) -> NDArray[np.intp]:
        """The number of each line's first word, and then the number of words."""
        return self.words.starts.searchsorted(self.line_starts)

    @cached_property
    def line_words(self) -> NDArray[np.float64]:
        """The number of words in each line, on the scale of `Words.count`."""
        return (self.line_firsts[1:] - self.line_firsts[:-1]) / self.words.entries_per_word()

    def without_lines(self, numbers: Iterable[int]) -> "Text":
        """Drops prose lines, and the blank lines that would be left doubled or at either end."""
        keep = np.ones(len(self.lines), bool)
        keep[list(numbers)] = False
        starts = self.line_starts
        is_gap = ~self.is_prose_line & ~self._meets_span(starts[:-1], starts[1:])
        after_gap, after_cut = True, False
        for number, (kept, gap) in enumerate(zip(keep.tolist(), is_gap.tolist(), strict=True)):
            if not kept or (gap and after_gap and after_cut):
                keep[number], after_cut = False, True
            else:
                after_gap, after_cut = gap, False
        filled = np.flatnonzero(keep & ~is_gap)
        keep[filled[-1] + 1 if len(filled) else 0 :] = False

        cut_before = np.cumsum(np.diff(starts) * ~keep)
        shifts = cut_before[np.searchsorted(starts, [s.start for s in self.spans], "right") - 1]
        spans = tuple(
            Span(span.start - shift, span.end - shift, span.kind)
            for span, shift in zip(self.spans, shifts.tolist(), strict=True)
        )
        return Text(Content("\n".join(compress(self.lines, keep.tolist())), spans))

    def _words_of(self, chosen: NDArray[np.bool_], firsts: NDArray[np.intp]) -> Words:
        """Of some stretches of the text, given each one's first word and then the count."""
        return self.words[chosen.repeat(firsts[1:] - firsts[:-1])]

    def _meets_span(self, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.bool_]:
        span_starts, span_ends = self._edges[1:-1:2], self._edges[2:-1:2]
        return span_starts.searchsorted(ends, "left") > span_ends.searchsorted(starts, "right")

    @cached_property
    def _edges(self) -> NDArray[np.intp]:
        """Where prose and spans take turns, from the text's start to its end."""
        edges = [edge for span in self.spans for edge in span[:2]]
        return np.array([0, *edges, len(self.string)], np.intp)

    @cached_property
    def _line_columns(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Hashes]:
        return split_lines(self.string)


@dataclass
class Document:
    """One row of the corpus in the making. To edit its text, cut lines or assign a new `body`."""

    id: str
    body: Text
    url: str | None = None
    date: datetime | None = None
    source: str = ""
    offset: int = 0
    language: str = UNDETERMINED
    language_score: float = 0.0
    cluster_size: int = 1
    quality_score: float | None = None
    domain: str = "general"
    topic: str | None = None
    junk_score: float | None = None
    format: str | None = None
    license: str | None = None
    metadata: str | None = None
    """The input record's other fields, as a JSON object."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Values for the columns that the recipe's sections declare."""
    notes: dict[str, float] = field(default_factory=dict)
    """What a stage leaves for a later one. It lasts through the phases, but is not output."""
    measures: list[Measure] = field(default_factory=list)
    """What the current stage has judged, for the report."""
    cuts: list[tuple[str, int | None]] = field(default_factory=list)
    """The lines that the current stage has cut, each with its count in the corpus if known."""

    @property
    def text(self) -> str:
        return self.body.string

    def cut_lines(
        self, numbers: Iterable[int], counts: Iterable[int | None] = repeat(None)
    ) -> None:
        """Cuts prose lines out of the text, and records them for the report."""
        numbers = list(numbers)
        self.cuts += zip((self.body.lines[n].strip() for n in numbers), counts, strict=False)
        self.body = self.body.without_lines(numbers)

    def judge(self, measures: Iterable[Measure]) -> Removal | None:
        """Records measures up to the first that is out of bounds, and gives its removal."""
        for measure in measures:
            self.measures.append(measure)
            if removal := measure.removal():
                return removal
        return None
