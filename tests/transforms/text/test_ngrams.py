from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from transforms.text.hashing import mix
from transforms.text.ngrams import Repeats


@given(st.lists(st.integers(1, 3), max_size=80), st.lists(st.integers(1, 9), min_size=1))
def test_repeats_are_those_that_plain_counting_finds(words, sizes):
    """A word is its own length, and the sizes come in any order."""
    repeats = Repeats(mix(np.array(words, np.uint64)), np.array(words, np.intp))
    for n in sizes:
        places = defaultdict(list)
        for start in range(len(words) - n + 1):
            places[tuple(words[start : start + n])].append(start)

        def chars(starts, n=n):
            return sum(words[i] for i in {start + k for start in starts for k in range(n)})

        top = max(((len(at), chars(at)) for at in places.values() if len(at) > 1), default=(0, 0))
        assert repeats.top_chars(n) == top[1]
        assert repeats.duplicate_chars(n) == chars(s for at in places.values() for s in at[1:])
        often = sorted(start for at in places.values() if len(at) >= 3 for start in at)
        assert repeats.starts(n, 3).tolist() == often
