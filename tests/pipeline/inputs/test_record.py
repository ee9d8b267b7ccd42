from datetime import UTC, datetime

import pytest

from pipeline.inputs.record import parse_date


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-01-31T15:30:00Z",
        " 2024-01-31 16:30:00+01:00",
        "2024/01/31 15:30",
        "20240131153000",
        "202401311530",
        "Wed, 31 Jan 2024 15:30:00 GMT",
        "January 31, 2024 10:30 AM EST",
        "31.01.2024 15:30",
        "1/31/2024 15:30",
        1706715000,
        1706715000.0,
        "1706715000000",
    ],
)
def test_spellings(spelling):
    assert parse_date(spelling) == datetime(2024, 1, 31, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling", ["01/02/2024", "yesterday", "March", "9" * 40, "0001-01-01T00:00+09"]
)
def test_no_guessing(spelling):
    with pytest.raises(ValueError):
        parse_date(spelling)


@pytest.mark.parametrize("spelling", [None, "", "  "])
def test_no_date(spelling):
    assert parse_date(spelling) is None
