import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from transforms.document import Text
from transforms.plain_text import plain_content

CODE = "```\nx = 1\n\n\ny = 2\n```"
BLOCKS = st.lists(st.sampled_from(["plain words", "", "  ", "so $a+b$ holds", CODE, "$$\nx\n$$"]))


def marked(body):
    return [(span.kind, body.string[span.start : span.end]) for span in body.spans]


def test_prose_leaves_out_code_and_math():
    body = Text(plain_content(f"one\n\ntwo $x$\n{CODE}\nthree"))
    assert [body.lines[i] for i in np.flatnonzero(body.is_prose_line)] == ["one", "three"]
    assert body.prose.split() == ["one", "two", "three"]
    assert len(body.prose_words) == 3


def test_a_text_travels_without_its_words():
    body = Text(plain_content(f"one\n{CODE}"))
    sent = pickle.dumps(body)
    assert len(body.prose_words) == 1
    assert pickle.dumps(body) == sent
    assert marked(pickle.loads(sent)) == marked(body) != []


def test_cutting_a_paragraph_leaves_one_gap():
    body = Text(plain_content("menu\n\nfirst\n\nadvert\n\nsecond\n\n\nthird\n\nfooter"))
    assert body.without_lines([0, 4, 11]).string == "first\n\nsecond\n\n\nthird"


@given(BLOCKS, st.randoms(use_true_random=False))
def test_cutting_lines_keeps_every_span_and_the_other_lines(blocks, rng):
    body = Text(plain_content("\n".join(blocks)))
    cut = [i for i in np.flatnonzero(body.is_prose_line) if rng.random() < 0.5]
    after = body.without_lines(cut)
    assert marked(after) == marked(body)
    expected = [line for i, line in enumerate(body.lines) if i not in cut and line.strip()]
    assert [line for line in after.lines if line.strip()] == expected
