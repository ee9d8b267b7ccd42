import pyarrow as pa
import pytest

from crawlmill.errors import UserError
from transforms.selection import Select

ROWS = pa.table(
    {"id": ["1", "b", "3"], "score": [0.9, 0.8, None], "metadata": ['{"a": 1}', "{}", None]}
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("score > 0.85", [True, False, False]),
        ("Score > 0.85 OR score IS NULL -- unscored", [True, False, True]),
        ("id::int > 0", [True, False, True]),
        ("(metadata->>'a') = '1'", [True, False, False]),
    ],
)
def test_a_row_stays_where_the_condition_is_true(where, kept):
    assert [removal is None for removal in Select(where=where).check_rows(ROWS)] == kept


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("scor > 1", "score"),
        ("score >", "syntax"),
        ("score", "true or false"),
        ("random() < 0.5", "volatile"),
        ("max(score) > 0", "select.where"),
        ("id in (select * from read_csv('ids.csv'))", "select.where"),
    ],
)
def test_a_mistake_shows_without_any_rows(where, message):
    with pytest.raises(UserError, match=message):
        Select(where=where).check_rows(ROWS[:0])
