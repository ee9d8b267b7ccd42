import re

from hypothesis import given
from hypothesis import strategies as st

from transforms.text.needles import as_zeros, long_runs


@given(st.text("ab ").map(str.encode), st.integers(1, 5))
def test_long_runs(data, least):
    expected = [match.span() for match in re.finditer(b"[ab]{%d,}" % least, data)]
    assert long_runs(data, b"ab", least) == expected


def test_digits_alone_become_zeros():
    data = bytes(range(256))
    assert as_zeros(data) == re.sub(b"[0-9]", b"0", data)
