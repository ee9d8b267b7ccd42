import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.panel import scan

LETTERS = st.text("ab é中", min_size=1, max_size=4)


@given(st.lists(LETTERS, unique=True), st.text("abc é中"))
def test_splits_into_the_longest_pieces(pieces, text):
    found, wanted = scan.Splitter("".join(f"{piece}\t" for piece in pieces)).split(text), []
    while text:
        longest = max((piece for piece in pieces if text.startswith(piece)), key=len, default="")
        wanted += [pieces.index(longest)] if longest else []
        text = text[len(longest) or 1 :]
    assert found.tolist() == wanted


def test_the_loops_refuse_what_does_not_fit():
    with pytest.raises(IndexError):
        scan.add_rows(np.zeros((2, 2), np.int8), np.array([2], np.int32))
    with pytest.raises(ValueError, match="shapes"):
        scan.layer(np.zeros(2), np.zeros((2, 2)))


@given(st.lists(st.integers(0, 20)))
def test_distinct_numbers_keep_their_order(numbers):
    assert scan.distinct(np.array(numbers, np.int32), 1, 21).tolist() == [*dict.fromkeys(numbers)]


@given(st.text(st.characters()))
def test_counts_each_character_once(text):
    assert sum(scan.counts(text)[:8]) - scan.counts(text)[1] == len(text.replace("\n", ""))
