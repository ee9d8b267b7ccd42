import json
import lzma
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.document import Document, Text
from transforms.extract import Extract
from transforms.repetition import Repetition
from transforms.text.content import Content

LOG = "\n".join(
    f"10:0{n} worker {n} could not open the file, so it will try again" for n in range(8)
)


def prose(seed, words=80):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(words))


def reason(document, **settings):
    removal = Repetition(**settings).check(document)
    return removal and removal.reason


def test_cuts_a_log_and_keeps_the_text_around_it(make_document):
    document = make_document(f"{prose(1)}\n{LOG}\n{prose(2)}")
    assert reason(document) is None
    assert document.text == f"{prose(1)}\n{prose(2)}"
    assert reason(make_document(LOG)) == "only_repeated_lines"


def test_leaves_code_and_tables_of_figures(make_document):
    table = "\n".join(" ".join(str(n * k) for k in range(101, 109)) for n in range(1, 9))
    document = make_document(text := f"{prose(1)}\n```\n{LOG}\n{LOG}\n```\n{table}")
    assert reason(document) is None
    assert document.text == text


def test_gophers_rules(make_document):
    assert reason(make_document(f"{prose(1)}\n" * 2), as_published=True) == "duplicate_lines"
    assert reason(make_document(prose(1, 40).replace(" ", " buy cheap "))) == "top_2gram"
    assert reason(make_document(f"{prose(1)} {prose(1, 25)}")) == "duplicate_5grams"


def test_code_and_math_may_repeat_more(make_document):
    assert reason(make_document(f"{prose(1)} {prose(1, 25)}", domain="math")) is None
    assert reason(make_document(" ".join([prose(1)] * 3), domain="math")) == "duplicate_5grams"


@given(st.lists(st.sampled_from([LOG, prose(1, 9), "", "$x^2$", f"```\n{LOG}\n```"]), min_size=1))
def test_no_span_is_ever_cut(make_document, parts):
    document = make_document("\n".join(["start", *parts]))
    before = [document.text[a:b] for a, b, _ in document.body.spans]
    Repetition().check(document)
    assert [document.text[a:b] for a, b, _ in document.body.spans] == before


@pytest.mark.parametrize("replies", [2, 6])
def test_a_thread_loses_its_quotations_and_keeps_each_post(make_document, replies):
    first = f"{prose(0, 40)}\n{prose(9, 30)}"
    document = make_document(
        f"{first}\n".join(["", *(f"{prose(n, 20)}\n" for n in range(1, replies + 1))])
    )
    assert reason(document) is None
    assert document.text == "\n".join([first, *(prose(n, 20) for n in range(1, replies + 1))])


def test_an_answer_that_many_questions_share_stays(make_document):
    answer = "Yes, this is part of all of our plans, and you need not ask for it."
    text = "\n".join(f"{prose(n, 12)}?\n{answer}\n{prose(n + 9, 14)}." for n in range(7))
    assert reason(document := make_document(text)) is None
    assert document.text == text


def test_a_guide_may_repeat_its_wording_and_a_listing_may_not(make_document):
    lines = [
        f"{prose(n, 9)} on the menu, click Tools and then {prose(n + 50, 9)}" for n in range(12)
    ]
    assert reason(make_document(".\n".join(lines))) is None
    assert reason(make_document(".[2][15]\n".join(lines))) is None
    assert reason(make_document("\n".join(lines))) is not None


def test_a_plan_keeps_the_days_that_recur(make_document):
    day = "Warm up for 10 minutes in zone 2, then run 5 times for 15 seconds, and walk home slowly."
    text = "\n".join(f"{prose(week, 50)}.\n{day}" for week in range(4))
    assert reason(document := make_document(text)) is None
    assert document.text == text


def test_forum_threads_stay(shared_data):
    with lzma.open(shared_data / "pages/web.jsonl.xz") as file:
        pages = [row["html"] for row in map(json.loads, file) if row["kind"] == "forum"]
    contents = [c for c in map(Extract().content, pages) if isinstance(c, Content)]
    lost = sum(bool(Repetition().check(Document("a", Text(content)))) for content in contents)
    assert lost <= 0.05 * len(pages)
