import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transforms.line_dedup import LineDedup


def prose(seed, words=40):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(words)).capitalize() + "."


@pytest.fixture
def deduped(make_document, run_corpus_stage):
    """The texts that stay by name, and the name that each removed one points to."""

    def deduped(texts, partitions=3):
        documents = [make_document(text, str(name)) for name, text in texts.items()]
        removals = run_corpus_stage(LineDedup(), documents, partitions)
        kept = {d.id: d.text for d in documents if d.id not in removals}
        return kept, {name: removal.duplicate_of for name, removal in removals.items()}

    return deduped


def test_a_line_goes_at_its_seventh_appearance(make_document, run_corpus_stage):
    documents = [
        make_document(f"seven times\nown {n}" + "\nsix times" * (n > 0), str(n)) for n in range(7)
    ]
    assert run_corpus_stage(LineDedup(), documents) == {}
    assert [d.text for d in documents[:2]] == ["own 0", "own 1\nsix times"]


def test_blank_lines_code_and_math_stay(make_document, run_corpus_stage):
    kept = "\n\n```\nimport os\n```\n\nwhere $x$ is real\n$$\ny\n$$"
    documents = [make_document(f"import os\nown {n}{kept}", str(n)) for n in range(10)]
    run_corpus_stage(LineDedup(cut="all"), documents)
    assert [d.text for d in documents] == [f"own {n}{kept}" for n in range(10)]


@pytest.mark.parametrize(("cut", "removed"), [("all", 7), ("furniture", 6)])
def test_a_document_of_nothing_else_is_removed(make_document, run_corpus_stage, cut, removed):
    documents = [make_document("Accept cookies", str(n)) for n in range(7)]
    removals = run_corpus_stage(LineDedup(cut=cut), documents)
    assert [r.reason for r in removals.values()] == ["only_frequent_lines"] * removed


def test_small_buckets_count_apart(make_document, run_corpus_stage):
    def cut(bucket_documents):
        documents = [make_document(f"line {n % 20}\nown {n}", str(n)) for n in range(200)]
        run_corpus_stage(LineDedup(bucket_documents=bucket_documents), documents)
        return sum(not d.text.startswith("line") for d in documents)

    assert (cut(200), cut(10)) == (200, 0)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(["en", "de"]), st.lists(st.sampled_from("abcde")))),
    st.integers(1, 4),
)
def test_the_papers_rule_agrees_with_counting_by_hand(
    make_document, run_corpus_stage, pages, partitions
):
    counts = Counter((language, line) for language, lines in pages for line in lines)
    documents = [
        make_document("\n".join(lines), str(n), code) for n, (code, lines) in enumerate(pages)
    ]
    run_corpus_stage(LineDedup(max_count=2, cut="all"), documents, partitions)
    expected = [[line for line in lines if counts[code, line] <= 2] for code, lines in pages]
    assert [d.text.split() for d in documents] == expected


def test_repeats_within_a_page_do_not_count(deduped):
    faq = {"faq": "\n".join(f"{prose(n, 8)}\nsee the manual" for n in range(9))}
    assert deduped(faq) == (faq, {})


@pytest.mark.parametrize(
    "page",
    [
        "{0}\nPros\n{1}\nCons\n{2}",
        "{0}\nAnswer\n{1}\nAnswer\n{2}",
        "{0}\nIs {1} free?\nYes.\nIs {2} safe?\nNo, it is not.",
        "Ingredients\n2 cups flour\n1 tsp salt\n{0}\n{1}\nBake for 30 minutes.",
        "{0}\nYou need:\n- butter\n- 1 tsp salt\nsalt and pepper\n½ cup milk",
        "{0}\nPreheat the oven, and grease a tin.\nPlace the cookies on a rack.\n{1}",
        "#include <stdio.h>\n\nint main(void)\n{{\n    puts({0});\n    return 0;\n}}",
        "import os\n\ndef main():\n    print({0})\n\nif __name__ == '__main__':\n    main()",
        "{0}\nParameters\nlower input int, optional\nDefault: 0\nReturns\ninfo int",
        "{0}\nZutaten\n1 TL Salz\n{1}\n优点\n{2}",
    ],
)
def test_a_line_that_the_text_needs_stays(deduped, page):
    texts = {str(n): page.format(*(prose(f"{n} {k}") for k in range(3))) for n in range(9)}
    assert deduped(texts) == (texts, {})


@pytest.mark.parametrize(
    ("above", "between", "below"),
    [
        ("Skip to content\nGardens\nTools\n", "Advertisement\n", "\n© 2024 Green Things"),
        ("Home\n", "Share this:\nFacebook\nMastodon\n", "\n3 comments\nThanks for stopping by"),
        ("", "Sign up for our newsletter to get the best of it.\n", "\nmade with love in Leeds"),
        ("", "Der Verein dankt allen Spendern herzlich und bittet auch künftig um Hilfe.\n", ""),
        ("Startseite\n", "Anzeige\n", "\nAlle Rechte vorbehalten."),
        ("首页\n", "广告\n", "\n未经授权，不得转载"),
    ],
)
def test_furniture_goes_from_every_page(deduped, above, between, below):
    texts = {n: f"{above}{prose(n)}\n{between}{prose(-n)}{below}" for n in range(1, 9)}
    assert deduped(texts)[0] == {str(n): f"{prose(n)}\n{prose(-n)}" for n in range(1, 9)}


@pytest.mark.parametrize("partitions", [1, 4])
def test_each_post_of_a_blog_stays_once_on_its_own_page(deduped, partitions):
    posts = {f"post {n}": f"{prose(n, 4)}\n{prose(n + 100)}\n{prose(n + 200)}" for n in range(20)}
    ring = list(posts.values()) * 2
    listings = {f"page {n}": "\n".join([f"Page {n}", *ring[n : n + 6]]) for n in range(20)}
    posts["post 3"] += "\n" + "\n".join(prose(f"comment {n}") for n in range(15))
    kept, removed = deduped(listings | posts, partitions)
    assert kept == posts
    assert set(removed.values()) <= posts.keys()


def test_a_poem_stays_on_its_own_page_and_where_it_is_quoted(deduped):
    poem = "\n".join(prose(n, 7) for n in range(12))
    texts = {f"essay {n}": f"{prose(n + 20)}\n{poem}\n{prose(n + 40)}" for n in range(7)}
    assert deduped(texts | {"poem": poem}) == (texts | {"poem": poem}, {})


def test_a_paragraph_on_every_page_stays_on_the_shortest(deduped):
    texts = {n: f"{prose(n, 30 + n)}\n{prose('ours')}\n{prose(-n)}" for n in range(1, 9)}
    assert [name for name, text in deduped(texts)[0].items() if prose("ours") in text] == ["1"]


def test_a_long_post_keeps_the_opening_that_listings_show(deduped):
    leads = [f"{prose(n, 4)}\n{prose(n + 100)}" for n in range(10)]
    posts = {f"post {n}": f"{lead}\n{prose(n + 200, 2000)}" for n, lead in enumerate(leads)}
    listings = {f"page {n}": "\n".join((leads * 2)[n : n + 6]) for n in range(10)}
    assert deduped(listings | posts)[0] == posts


def test_an_opening_on_the_pages_subject_stays_though_a_teaser_is_its_home(deduped):
    lead = prose("lead")
    post = f"{lead}\n{prose(1, 300)} {' '.join(lead.split()[::2])}"
    teasers = {n: f"{lead}\n{prose(n, 25)}" for n in range(7)}
    assert deduped(teasers | {"post": post})[0]["post"] == post
