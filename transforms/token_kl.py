"""Documents whose words are distributed unlike those of their language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from math import fsum
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from classifiers.files import local_path
from classifiers.languages import language_code
from crawlmill.errors import UserError
from crawlmill.rows import keys_of, read_rows, table_files, text_of
from transforms.corpus import totals
from transforms.corpus.exchange import (
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    flattened,
    leaders,
    list_array,
    where,
)
from transforms.document import Document, Text
from transforms.fields import OTHERS, ByLanguage, FileNames, for_language
from transforms.plain_text import plain_content
from transforms.stage import Filter, Measure, Phase, Removal
from transforms.text.hashing import Hashes, hash_text, mix
from transforms.text.shingles import shingles, signature
from transforms.text.words import DIGIT

Tokens = NDArray[np.uint16]

BUCKETS = 2**14
BLOCKS = 16
"""A language's counts are added up in this many parts, each on another partition."""
SAMPLE_TOKENS = 256
MIN_TOKENS = 32
MAX_MARKED_SHARE = 0.15
"""A document with more code and math is neither judged nor part of the norm."""
SMOOTHING = 0.05
MAX_DIVERGENCE = 2.5
REFERENCE_DOCUMENTS = 20_000
LIKENESS = 4
"""MinHash values of a document. Of the documents that share one, only one is part of the norm."""
BATCH = 4096
_KEYS = ("token_group", "tokens", "language")


def sample(body: Text) -> tuple[bool, Tokens]:
    """Whether the script is Latin, and evenly spread words of the prose, hashed into buckets."""
    unsampled = True, np.empty(0, np.uint16)
    if sum(span.end - span.start for span in body.spans) > MAX_MARKED_SHARE * len(body.string):
        return unsampled
    words = body.prose_words
    places = np.flatnonzero(words.kinds != DIGIT)
    if len(places) < MIN_TOKENS:
        return unsampled
    if len(places) > SAMPLE_TOKENS:
        places = places[np.arange(SAMPLE_TOKENS) * len(places) // SAMPLE_TOKENS]
    return body.is_latin, words.hashes[places].astype(np.uint16) % BUCKETS


def group_of(language: str, is_latin: bool) -> int:
    """Serbian in Latin letters is no outlier among Serbian in Cyrillic ones."""
    return hash_text(f"{language} {is_latin}")


def _smoothed(counts: NDArray[np.int64], size: NDArray[np.int64] | int) -> NDArray[np.float64]:
    return (1 - SMOOTHING) * counts / np.maximum(size, 1) + SMOOTHING / BUCKETS


class Distribution:
    def __init__(self, counts: NDArray[np.int64]) -> None:
        self.size = int(counts.sum())
        self._counts = counts
        # What a sample of the distribution itself scores, by Poisson counts in each bucket.
        self._lengths = np.geomspace(MIN_TOKENS, SAMPLE_TOKENS, 7)
        values, repeats = np.unique(counts[counts > 0], return_counts=True)
        k = np.arange(1, SAMPLE_TOKENS + 1)
        log_factorials = np.cumsum(np.log(k))
        self._chance = []
        for length in self._lengths:
            means = length * values[:, None] / self.size
            ratios = k / (length * _smoothed(values[:, None], self.size))
            terms = np.exp(k * np.log(means) - means - log_factorials) * k * np.log(ratios)
            self._chance.append(fsum(terms.sum(axis=1) * repeats) / length)

    def divergences(
        self, tokens: Tokens, lengths: NDArray[np.integer], counted: bool = False
    ) -> NDArray[np.float64]:
        """For samples laid end to end: their KL divergence in nats, less that of chance.

        A sample that is `counted` in this distribution is compared with the rest.
        """
        owners = np.repeat(np.arange(len(lengths)), lengths)
        cells, counts = np.unique(owners * BUCKETS + tokens, return_counts=True)
        owners = cells // BUCKETS
        sizes = lengths[owners].astype(np.int64)
        others = np.maximum(self._counts[cells - owners * BUCKETS] - counted * counts, 0)
        shares = counts / sizes
        terms = shares * np.log(shares / _smoothed(others, self.size - counted * sizes))
        chance = np.interp(np.log(lengths), np.log(self._lengths), self._chance)
        return (np.bincount(owners, terms, len(lengths)) - chance).round(4)


@cache
def reference(names: tuple[str, ...]) -> dict[int, Distribution]:
    counts: dict[int, NDArray[np.int64]] = defaultdict(lambda: np.zeros(BUCKETS, np.int64))
    for path in _reference_files(names):
        for place, row in islice(read_rows(path), REFERENCE_DOCUMENTS):
            if not row.get("language"):
                raise UserError(f"{place}: a reference needs each text's language; {keys_of(row)}")
            is_latin, tokens = sample(Text(plain_content(text_of(place, row))))
            np.add.at(counts[group_of(language_code(str(row["language"])), is_latin)], tokens, 1)
    return {group: Distribution(values) for group, values in counts.items()}


def _reference_files(names: tuple[str, ...]) -> list[Path]:
    """Of a corpus, the first shard of each language."""
    files = [file for name in names for file in table_files(local_path(name))]
    return [f for f in files if f.name == "part-00000.parquet" or not f.match("data/*/part-*")]


class TokenKl(CorpusStage, Filter):
    """Removes outliers by the KL divergence of their words from their language's.

    It reads the prose alone, and spares code and math.
    """

    max_divergence: ByLanguage[float] = Field(
        {"default": MAX_DIVERGENCE},
        description="In nats, beyond what chance gives a text of that length; by language.",
    )
    min_language_tokens: int = Field(
        50_000, ge=1, description="Fewest sampled words of a language by which it is judged."
    )
    reference: FileNames = Field(
        (), description="An earlier corpus, or files with `text` and `language`, to compare with."
    )

    def model_files(self) -> list[Path]:
        sizes = [distribution.size for distribution in reference(self.reference).values()]
        if self.reference and max(sizes, default=0) < self.min_language_tokens:
            raise UserError(
                f"token_kl.reference gives at most {max(sizes, default=0)} words of a language, "
                f"but min_language_tokens is {self.min_language_tokens}"
            )
        return _reference_files(self.reference)

    def as_of(self, phase: Phase) -> Self:
        return type(self)() if phase == "judge" and not self.reference else self

    def needs_corpus(self) -> bool:
        return not self.reference

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        samples = [sample(document.body) for document in documents]
        groups = [group_of(d.language, s[0]) for d, s in zip(documents, samples, strict=True)]
        return {
            "token_group": pa.array(groups, pa.uint64()),
            "tokens": list_array([tokens for _, tokens in samples], np.uint16),
            "is_general": pa.array([d.domain == "general" for d in documents], pa.bool_()),
            "likeness": list_array(
                [signature(shingles(d.body, 5), LIKENESS) for d in documents], np.uint32
            ),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        return [send_likeness, find_echoes, self.count_tokens, totals.answer, self.compare]

    def count_tokens(self, partition: Partition) -> None:
        documents = partition.documents(*_KEYS)
        is_echo = np.isin(column(documents, "ref"), column(partition.received("echoes"), "ref"))
        groups = np.unique(column(documents, "token_group"))
        large = groups[totals.Totals(partition)[groups][:, 0] >= self.min_language_tokens]
        partition.keep("large", pa.table({"group": large}))
        keys, counts = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
        for group, rows in _groups(documents, large):
            keys.append(_block_keys(group))
            counts.append(np.zeros(BUCKETS, np.int64))
            for batch in np.array_split(rows[~is_echo[rows]], len(rows) // BATCH + 1):
                tokens, _ = flattened(documents.select(["tokens"]).take(batch), "tokens")
                counts[-1] += np.bincount(tokens, minlength=BUCKETS)
        totals.offer(
            partition, np.concatenate(keys), np.concatenate(counts).reshape(-1, BUCKETS // BLOCKS)
        )

    def compare(self, partition: Partition) -> None:
        sums, documents = totals.Totals(partition), partition.documents(*_KEYS, "is_general")
        values = np.full(len(documents), np.nan)
        for group, rows in _groups(documents, column(partition.received("large"), "group")):
            counts = sums[_block_keys(group)].ravel()
            if counts.sum() >= self.min_language_tokens:
                distribution = Distribution(counts)
                for batch in np.array_split(rows, len(rows) // BATCH + 1):
                    tokens, owners = flattened(documents.select(["tokens"]).take(batch), "tokens")
                    values[batch] = distribution.divergences(tokens, np.bincount(owners), True)
        limits = np.full(len(documents), self._limit(OTHERS))
        for code in self.max_divergence:
            limits[column(documents, "language") == hash_text(code)] = self._limit(code)
        verdicts = {"ref": documents["ref"], "removed": values > limits, "divergence": values}
        is_judged = ~np.isnan(values) & column(documents, "is_general")
        partition.keep(VERDICTS, where(pa.table(verdicts), is_judged))

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        return document.judge([self._measure(document, verdict["divergence"])])

    def measure(self, document: Document) -> Iterator[Measure]:
        is_judged = self.reference and document.domain == "general"
        if is_judged and (value := self._from_reference(document)) is not None:
            yield self._measure(document, value)

    def _measure(self, document: Document, value: float) -> Measure:
        return Measure("outlier_tokens", value, maximum=self._limit(document.language))

    def _limit(self, language: str) -> float:
        return for_language(self.max_divergence, language, MAX_DIVERGENCE)

    def _from_reference(self, document: Document) -> float | None:
        is_latin, tokens = sample(document.body)
        distribution = reference(self.reference).get(group_of(document.language, is_latin))
        if not (len(tokens) and distribution and distribution.size >= self.min_language_tokens):
            return None
        return float(distribution.divergences(tokens, np.array([len(tokens)]))[0])


def _groups(documents: pa.Table, chosen: Hashes) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """The rows of each chosen group that have a sample."""
    groups = column(documents, "token_group")
    is_sampled = pc.list_value_length(documents["tokens"]).to_numpy() > 0
    for group in np.intersect1d(groups[is_sampled], chosen):
        yield int(group), np.flatnonzero(is_sampled & (groups == group))


def _block_keys(group: int) -> Hashes:
    return mix(np.uint64(group) + np.arange(BLOCKS, dtype=np.uint64))


def send_likeness(partition: Partition) -> None:
    """This stage runs before dedup, and a flood of near-copies must not become the norm."""
    documents = partition.documents("likeness", "digest", *_KEYS)
    sizes = pc.list_value_length(documents["tokens"]).to_numpy()
    totals.offer(partition, column(documents, "token_group"), sizes[:, None])
    hashes, rows = flattened(documents, "likeness")
    keys = mix(hashes + (np.arange(len(rows), dtype=np.uint64) % LIKENESS << 32))
    table = documents.select(["digest", "ref"]).take(rows).append_column("key", pa.array(keys))
    partition.send("likeness", table, partition.owner(keys))


def find_echoes(partition: Partition) -> None:
    totals.answer(partition)
    table = partition.received("likeness").sort_by(
        [(n, "ascending") for n in ("key", "digest", "ref")]
    )
    is_echo = leaders(column(table, "key")) != np.arange(len(table))
    refs = np.unique(column(table, "ref")[is_echo])
    partition.send("echoes", pa.table({"ref": refs}), partition.home(refs))
