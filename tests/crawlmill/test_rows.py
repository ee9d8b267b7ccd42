import pytest

from classifiers.examples import Example, read_examples

ROWS = "text,score\nA total of nine,4\nTotal recall,0.5\n"


@pytest.mark.parametrize(
    "content",
    [
        f"{ROWS}Total,4.5\n",
        f"{ROWS},\nAverage:,2.25\n".replace(",", ";"),
        f"My labels,\n,\n{ROWS}",
        f"sep=,\n# exported in May\n{ROWS}GRAND TOTAL,\n",
    ],
)
def test_a_spreadsheets_title_and_totals_are_no_examples(tmp_path, content):
    (path := tmp_path / "labels.csv").write_text(content)
    expected = [Example("A total of nine", "4"), Example("Total recall", "0.5")]
    assert read_examples([path], "score") == expected
