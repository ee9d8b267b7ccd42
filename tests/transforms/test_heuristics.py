import random
from collections import defaultdict

import pytest

from classifiers.building.sources import rows
from classifiers.languages import language_code
from transforms.heuristics import Heuristics

LINES = [
    "The old bridge was built of grey stone that came from a quarry in the hills.",
    "Carts crossed it for two centuries, and nobody thought to look at the piers.",
    "When a flood took one away, engineers found that timber lay under the rest.",
    "They rebuilt everything in concrete, with a footpath on either side of the road.",
]
PROSE = "\n".join(LINES)
NOUNS = "stone quarry hills carts piers flood timber concrete footpath road river mill".split()  # noqa: SIM905
SOUP = " ".join(random.Random(0).choices([a + b for a in NOUNS for b in "sy"], k=80))


def reason(document, **settings):
    removal = Heuristics(**settings).check(document)
    return removal and removal.reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PROSE, None),
        (f"- {' '.join(LINES)}...", None),
        (LINES[0], "too_few_words"),
        ("\n".join(LINES[:2]), None),
        ("\n".join(LINES[:2]).replace(".", ""), "too_few_words"),
        ("a b of to " * 20, "odd_word_length"),
        (PROSE.replace("the ", "#the ").replace(" a", " #a"), "too_many_symbols"),
        ("\n".join(f"• {line}" for line in LINES), "too_many_bullets"),
        ("\n".join(f"{line[:-1]}…" for line in LINES), "too_many_ellipses"),
        (PROSE + " 12 345" * 10, "too_few_letter_words"),
        (PROSE.replace(" the ", " cheap cheap cheap "), "keyword_stuffing"),
        (" ".join(f"[[[{word}]]]" for word in PROSE.split()), "too_many_signs"),
        (SOUP, "too_few_stop_words"),
    ],
)
def test_rules_for_prose(make_document, text, expected):
    assert reason(make_document(text)) == expected


def test_rules_of_a_language_need_that_language(make_document, tmp_path):
    assert reason(make_document(SOUP, language="zu")) is None
    assert reason(make_document(SOUP, language_score=0.4)) is None
    assert reason(make_document(SOUP), min_stop_words={"en": 0}) is None
    assert reason(make_document(LINES[0]), min_words={"de": 1}) == "too_few_words"
    (path := tmp_path / "zu.txt").write_text("futhi\nukuthi\n")
    assert reason(make_document(SOUP, language="zu"), stop_words=str(path)) == "too_few_stop_words"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, None),
        ({"min_sentence_lines": 0.12}, "too_few_sentence_lines"),
        ({"max_short_lines": 0.67}, "too_many_short_lines"),
        ({"max_lines_per_word": 0.3}, "too_many_lines"),
    ],
)
def test_finewebs_rules_are_off_until_asked_for(make_document, settings, expected):
    assert reason(make_document(PROSE.replace(" ", "\n")), **settings) == expected
    assert reason(make_document(PROSE), **settings) is None


@pytest.mark.parametrize(
    ("domain", "text", "expected"),
    [
        ("code", "\n".join(f"x{n} = f({n}, {n + 1})  # 1" for n in range(9)), None),
        ("code", " ".join(LINES * 5), None),
        ("code", "".join(f"var a{n}=b(c,{n});" for n in range(99)), "minified_code"),
        ("code", "+[-->+<]a>>[.]+++\n" * 30, "code_of_signs"),
        ("math", "\n".join(f"$x_{n} = {n} + 2 y$" for n in range(9)), None),
        ("math", PROSE.replace(".", " [Math Processing Error]."), "broken_math"),
        ("math", "$x = 1$", "too_few_words"),
    ],
)
def test_code_and_math_have_their_own_rules(make_document, domain, text, expected):
    assert reason(make_document(text, domain=domain)) == expected


def test_no_language_is_lost_to_a_rule_made_for_english(shared_data, make_document):
    sentences = defaultdict(list)
    for row in rows(shared_data / "labels/language.jsonl.xz"):
        if row["source"] == "flores":
            sentences[row["language"]].append(row["text"])
    lost = {
        label: why
        for label, texts in sentences.items()
        if (why := reason(make_document(" ".join(texts[:10]), language=language_code(label))))
    }
    assert len(sentences) > 190
    assert lost == {}


def test_a_book_stays(make_document):
    rng = random.Random(0)
    words = ["the", "of", "and", *("".join(rng.choices("abcdefgh", k=5)) for _ in range(500))]
    book = make_document(" ".join(rng.choices(words, k=120_000)))
    assert Heuristics().check(book) is None
    assert Heuristics(max_words=100_000).check(book).reason == "too_many_words"


def test_a_report_may_end_in_a_table_of_results(make_document):
    said = "The riders of the home team won every heat but one, and the crowd stayed to the end."
    report = "\n".join(f"{said} It was {day}, and the track had dried by noon." for day in "abcde")
    table = "\n".join(f"{n} Novak 12 3 3 2" for n in range(25))
    assert Heuristics().check(make_document(f"{report}\n{table}")) is None
    assert Heuristics().check(make_document(f"{said}\n{table}")).reason == "too_few_letter_words"
