import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.pdf import figures, ours
from tests.support.pdfs import column, line, pdf
from transforms.pdf.read import pdf_content

WORDS = "river meadow floods spring farmers sheep uphill water stone bridge valley under".split()  # noqa: SIM905
IMAGE = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q"


def prose(seed, count=90):
    return " ".join(random.Random(seed).choices(WORDS, k=count)).capitalize() + "."


def read(*pages):
    return pdf_content(pdf(*pages), 10**6)


@given(st.integers(1, 3), st.randoms(use_true_random=False), st.booleans())
def test_columns_are_read_in_order_however_they_were_drawn(count, rng, is_turned):
    texts = [prose(rng.random()) for _ in range(count)]
    commands = [line(60, 60, "A Title That Runs Across All the Columns of the Page", size=19)]
    for number, text in enumerate(texts):
        commands += column(50 + 520 // count * number, 100, textwrap.wrap(text, 90 // count))
    rng.shuffle(commands)
    content = read(["0 0.7 -0.7 0 600 0 cm"] * is_turned + commands)
    assert content.text.split()[11:] == " ".join(texts).split()


def test_paragraphs_run_on_across_pages_without_heads_numbers_and_footnotes_in_them():
    lines = textwrap.wrap(text := prose(1, 400), 80)
    pages = [
        [
            line(50, 40, f"Journal of Rivers, volume 3, page {number + 7}"),
            *column(50, 80, lines[number * 12 :][:12]),
            line(300, 760, f"- {number + 1} -"),
        ]
        for number in range(3)
    ]
    assert read(*pages).text == text


def test_hyphens_are_joined_unless_they_belong_to_the_word():
    lines = [
        "The far-off hills stand over a valley, which gives a good exam-",
        "ple of what the first settlers may have seen from their own far-",
        "off camp, and of what a reader who knows the old Anglo-",
        "Saxon tales would expect.",
    ]
    text = read(column(50, 80, lines)).text
    assert all(word in text for word in ("example of", "own far-off camp", "Anglo-Saxon"))


def test_code_and_tables_keep_their_lines():
    commands = [
        *column(50, 80, textwrap.wrap(prose(2, 60), 80)),
        line(50, 160, "def area\\(r\\):", font="Code"),
        line(74, 172, "return r * r", font="Code"),
        *column(50, 200, ["river", "stream"]),
        *column(200, 200, ["12", "7"]),
    ]
    text, [(start, end, _)] = read(commands)
    assert text[start:end] == "def area(r):\n    return r * r"
    assert text[end:] == "\nriver 12\nstream 7"


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
WHOLE = pdf(column(50, 80, textwrap.wrap(prose(3), 80)))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pdf([IMAGE, line(300, 760, "Scanned by a phone")], [IMAGE]), "scanned"),
        (pdf([]), "no_text"),
        (pdf([line(50, 80, "words")], trailer=LOCK), "encrypted"),
        (WHOLE[:-60], "cut_off"),
        (b"%PDF-1.4 nothing %%EOF", "damaged"),
        (pdf(*[[line(50, 80, "many words " * 9)]] * 20), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons(data, reason):
    assert pdf_content(data, 1000).reason == reason


@given(st.lists(st.tuples(st.integers(0, len(WHOLE) - 1), st.integers(0, 255)), max_size=8))
def test_a_damaged_file_gives_text_or_a_reason(changes):
    data = bytearray(WHOLE)
    for place, value in changes:
        data[place] = value
    assert pdf_content(bytes(data), 10**6)[0]


def test_words_of_real_papers(shared_data):
    assert figures(shared_data / "pdf")["words_found"] >= 0.97


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("1402.5330-p2", ["THE FUSION CROSS", "nucleus-nucleus collision, followed", "TABLE I:"]),
        ("1507.06116-p8", ["Explicitly written", "on the Fermi surface of the", "Appendix E"]),
        ("1511.00117-p7", ["Fig. 2.", "in future work.\nVI. CONCLUSION", "[10] Chang"]),
        ("1612.05617-p4", ["FIG. 1.", "a priori.\nTo overcome", "successful test"]),
        (
            "1701.05337-p15",
            ["outer regions", "to this classical", "SPH codes with", "7 CORRELATIONS"],
        ),
        ("1706.01211-p13", ["complexity of pile", "FELs [33].\nGLOSSARY", "[6] B. Nasri"]),
        ("1801.06571-p7", ["FIG. 5.", "We next move", "Sectors with M", "We now extend"]),
        ("1804.07036-p7", ["Table 2:", "produced by RNES with or without", "In this paper"]),
        ("1807.08272-p2", ["Fig. 3:", "the training was iterated", "Fig. 4:", "V Mnih"]),
        ("1809.08252-p1", ["PACS", "A parallel subject", "chain32, and showed", "is organized"]),
    ],
)
def test_real_pages_of_two_columns(shared_data, name, phrases):
    text = ours((shared_data / "pdf" / f"{name}.pdf").read_bytes())
    assert (places := [text.index(phrase) for phrase in phrases]) == sorted(places)
