from collections import defaultdict
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from transforms.corpus import shuffle
from transforms.corpus.exchange import VERDICTS, Keys, Partition, common_keys
from transforms.document import Document, Text
from transforms.plain_text import plain_content


def make_document(text, id="a", language="en", language_score=1.0, **fields):
    """Fenced blocks and `$...$` in the text become its code and math."""
    body = Text(plain_content(text))
    return Document(id, body, language=language, language_score=language_score, **fields)


def run_steps(steps, keys, partitions):
    """Runs exchange steps in memory, and returns the partitions as a next step finds them.

    More than four partitions use relays.
    """
    keys = keys.append_column("ref", pa.array(np.arange(len(keys))))
    edges = np.arange(partitions + 1) * len(keys) // partitions

    def load(index, columns):
        return keys.select(columns).slice(edges[index], edges[index + 1] - edges[index])

    def sorted_out(chunks):
        inboxes = defaultdict(list)
        for chunk in reversed(chunks):  # no step may count on the order of arrival
            inboxes[chunk.to].append(chunk)
        return inboxes

    def deliver(chunks):
        inboxes, relays = sorted_out(chunks), partitions > 4
        if relays:
            inboxes = sorted_out([c for own in inboxes.values() for c in shuffle.relayed(own)])
        return [
            Partition(i, edges[:-1], Keys(partial(load, i), keys[:0].select), inboxes[i], relays)
            for i in range(partitions)
        ]

    current = deliver([])
    for step in steps:
        current = deliver([chunk for partition in current for chunk in partition.run(step)])
    return current


def run_corpus_stage(stage, documents, partitions=3, input_bytes=0):
    """Applies a corpus stage to the documents, and returns the removals by id."""
    keys = pa.table(common_keys(documents) | stage.keys(documents))
    removals = {}
    for partition in run_steps(stage.steps(input_bytes), keys, partitions):
        for verdict in partition.received(VERDICTS).to_pylist():
            document = documents[verdict["ref"]]
            if removal := stage.apply(document, verdict):
                removals[document.id] = removal
    return removals


@pytest.fixture(name="make_document", scope="session")
def _make_document():
    return make_document


@pytest.fixture(name="run_steps", scope="session")
def _run_steps():
    return run_steps


@pytest.fixture(name="run_corpus_stage", scope="session")
def _run_corpus_stage():
    return run_corpus_stage
