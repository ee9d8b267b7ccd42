import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.panel import scan, shapes

PIECES = st.builds(
    str.__add__, st.sampled_from(["", " "]), st.text("ab0é中", min_size=1, max_size=3)
)


@given(st.lists(PIECES, unique=True), st.text("abcB7 \néÉ中"))
def test_splits_into_the_longest_pieces(pieces, text):
    found, wanted = scan.Splitter("".join(f"{piece}\t" for piece in pieces)).split(text), []
    text = "".join(f" {word}" for word in text.lower().replace("7", "0").split())
    while text:
        longest = max((piece for piece in pieces if text.startswith(piece)), key=len, default="")
        wanted += [pieces.index(longest)] if longest else []
        text = text[len(longest) or 1 :]
    assert found.tolist() == wanted


def test_the_loops_refuse_what_does_not_fit():
    with pytest.raises(IndexError):
        scan.add_rows(np.zeros((2, 2), np.int8), np.array([2], np.int32))
    with pytest.raises(ValueError, match="shapes"):
        scan.layer(np.zeros((1, 2)), np.zeros((2, 2)))


@given(st.lists(st.integers(0, 20)))
def test_distinct_numbers_keep_their_order(numbers):
    found, _ = scan.distinct(np.array(numbers, np.int32), 1, 21)
    assert found.tolist() == [*dict.fromkeys(numbers)]
    again = [n for place, n in enumerate(numbers) if numbers[:place].count(n) in (0, 2)]
    found, different = scan.distinct(np.array(numbers, np.int32), 1, 21, again=1 << 2)
    assert (found.tolist(), different) == (again, len(set(numbers)))


@given(st.text(st.characters()))
def test_counts_each_character_once(text):
    assert sum(shapes.counts(text)[:8]) - shapes.counts(text)[1] == len(text.replace("\n", ""))


def test_a_line_sees_running_means_of_those_around_it():
    rows = np.array([[1.0, 7], [2, 8], [4, 9]])
    found = shapes.in_context(rows, shared=1)
    assert found[:, :4].tolist() == [[1, 7, 0, 2], [2, 8, 1, 4], [4, 9, 2, 0]]
    decay = shapes.DECAYS[1]
    assert found[2, 4] == pytest.approx((1 - decay) * (2 + decay * 1))
