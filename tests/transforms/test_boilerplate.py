from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.boilerplate import clean_text_lost, line_figures
from classifiers.panel.lines import PAGE_LINES
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from transforms.boilerplate import Boilerplate
from transforms.plain_text import CAME_AS_TEXT

URL = "https://town.example/bridge"
MENU = "Skip to content\nHome\nAbout us\nShop\nBlog\nContact\nLog in\nSearch"
FOOTER = "Share this:\nFacebook\nTwitter\nPrivacy policy\nTerms of use\n© 2021 All rights reserved"
OPENING = (
    "The old bridge was built of grey stone that came from a quarry in the hills. Carts crossed it "
    "for two centuries, and in all that time nobody thought to look at the piers."
)
CLOSE = (
    "When a flood took one away, engineers found that timber lay under the rest. They rebuilt "
    "everything in concrete, and historians now study how the river shaped the town."
)
BETWEEN = {
    "heading": "The flood of 1911",
    "verse": "The water rose and took the lane\nIt took the mill and half the grain\n"
    "We watched it from the chapel stair\n\nAnd when it fell the bridge was gone\n"
    "With only mud to walk upon\nAnd all the smell of silt was there",
    "list": "For the mortar the masons needed the following:\nLime\nSand\nBrick dust\nWater",
    "steps": "Ingredients\n2 cups flour\n1 tsp salt\n3 eggs\nButter for the pan",
    "fenced code": "```\nHome\n\nLogin\n```",
    "bare code": "def load(span):\n  total = span * 2\n  return total",
    "math": "$$\nw L^2 / 8\n$$\nM = 40 kNm",
}


def cut(make_document, text, **fields):
    document = make_document(text, **{"url": URL, "notes": {CAME_AS_TEXT: 1}} | fields)
    Boilerplate().check(document)
    return document


@pytest.mark.parametrize("kind", BETWEEN)
def test_the_frame_goes_and_the_page_stays(make_document, kind):
    page = f"{OPENING}\n{BETWEEN[kind]}\n{CLOSE}"
    document = cut(make_document, f"{MENU}\n{page}\n{FOOTER}")
    assert document.text == page
    assert [line for line, _ in document.cuts] == f"{MENU}\n{FOOTER}".split("\n")


@pytest.mark.parametrize("kind", BETWEEN)
def test_clean_text_is_left_as_it_is(make_document, kind):
    page = f"The old bridge\n\n{OPENING}\n\n\n{BETWEEN[kind]}\n\n{CLOSE}"
    assert cut(make_document, page).text == page


def test_a_page_with_a_frame_loses_its_blank_lines(make_document):
    page = "\n\n".join([MENU, OPENING, "The flood", CLOSE, FOOTER])
    assert cut(make_document, page).text == f"{OPENING}\nThe flood\n{CLOSE}"


@pytest.mark.parametrize("fields", [{"notes": {}}, {"url": None}, {"language": "dz"}])
def test_only_web_pages_that_came_as_text_in_a_known_language_are_cut(make_document, fields):
    assert cut(make_document, page := f"{MENU}\n{OPENING}", **fields).text == page


@pytest.mark.parametrize("pattern", ["docs/*.md", "pipeline/phases/*.py", "transforms/text/*.h"])
def test_source_files_stay_whole(make_document, pattern):
    texts = [path.read_text() for path in Path(__file__).parents[2].glob(pattern)]
    assert texts
    assert [document.cuts for text in texts if (document := cut(make_document, text)).cuts] == []


def test_a_long_text_is_judged_in_parts(make_document):
    page = "\n".join([OPENING] * PAGE_LINES + [CLOSE])
    assert cut(make_document, f"{MENU}\n{page}\n{FOOTER}").text == page


@given(st.lists(st.sampled_from([*MENU.split("\n"), OPENING, "", " ", "```", "$x$", "\u200b"])))
def test_only_whole_lines_go_and_never_code_or_math(make_document, lines):
    before, after = make_document("\n".join(lines)).body, cut(make_document, "\n".join(lines)).body
    rest = iter(before.lines)
    assert not after.string or all(line in rest for line in after.lines)
    marked = [[body.string[a:b] for a, b, _ in body.spans] for body in (before, after)]
    assert marked[0] == marked[1]


def test_a_job_counts_what_it_cuts(tmp_path, write_jsonl):
    page = f"{OPENING}\n{CLOSE}"
    texts = f"{MENU}\n{page}\n{FOOTER}", f"{MENU}\n{FOOTER}"
    rows = [{"url": URL, "text": text} for text in texts]
    source, recipe = write_jsonl(tmp_path / "in.jsonl", rows), load_recipe(only=["boilerplate"])
    counts = curate([source], tmp_path / "out", recipe, Runner(workers=1))["counts"]
    assert pq.read_table(tmp_path / "out/data")["text"].to_pylist() == [page]
    assert counts["stages"]["boilerplate"] == {"only_boilerplate": 1}


def test_on_pages_that_it_never_saw(shared_data):
    figures = line_figures(shared_data, ["labels/lines"])["labels/lines"]
    assert figures["boilerplate lines"] > 0.45
    assert figures["good characters"] < 0.025
    assert clean_text_lost(shared_data, "clean/c4") < 0.001
