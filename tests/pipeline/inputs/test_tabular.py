import gzip
import io
import json
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from pipeline.inputs import compression
from pipeline.inputs.record import Html, parse_date

TEXTS = [random.Random(n).randbytes(200).hex() for n in range(2000)]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()


def outcomes(records):
    return [getattr(record.payload, "reason", record.payload) for record in records]


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard.compress])
def test_compressed_and_concatenated(read, compress):
    assert outcomes(read("a.jsonl.gz", compress(LINES[:999]) + compress(LINES[999:]))) == TEXTS


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_cut_off_file_keeps_what_came_before(read, compress):
    data = compress(LINES)
    *texts, last = outcomes(read("a.jsonl.gz", data[: len(data) * 3 // 4]))
    assert (texts, last) == (TEXTS[: len(texts)], "cut_off")
    assert len(texts) > 1000


@given(
    st.lists(st.text(min_size=1), min_size=1), st.integers(1, 9), st.sampled_from(["\n", "\r\n\n"])
)
def test_slices_give_each_line_once(read, texts, slices, newline):
    data = newline.join(json.dumps({"text": text}, ensure_ascii=False) for text in texts)
    assert outcomes(read("a.jsonl", data.encode("utf-8-sig"), slices)) == texts


def test_bad_lines_cost_only_themselves(read):
    bad = [b"{oops", b"[1]", b'{"text": "\xff"}', b'{"text": 1}', b"[" * 5000, b"x" * 10**6]
    records = read("a.jsonl", b"\n".join([*bad, b'{"text": "fine"}']), max_bytes=1000)
    reasons = ["bad_json", "bad_json", "not_utf8", "no_text_column", "bad_json", "too_large"]
    assert outcomes(records) == [*reasons, "fine"]


def test_named_nested_and_capitalised_columns(read):
    row = {"Body": "words", "ID": 7, "meta": {"link": " http://a.example/ "}}
    [record] = read("a.jsonl", json.dumps(row).encode(), text="body", url="meta.link")
    assert (record.payload, record.id, record.url) == ("words", "7", "http://a.example/")


@pytest.mark.parametrize("slices", [1, 3, 50])
@pytest.mark.parametrize("row_group_size", [300, 5000])
def test_parquet_slices_give_each_row_once(read, slices, row_group_size):
    data = parquet(pa.table({"text": TEXTS}), row_group_size=row_group_size)
    records = read("a.parquet", data, slices)
    assert [(record.offset, record.payload) for record in records] == list(enumerate(TEXTS))


def test_parquet_types(read):
    date = pa.array([1_700_000_000_000_000_001], pa.timestamp("ns", "Asia/Tokyo"))
    table = pa.table({"html": [b"<p>a"], "date": date, "meta": [{"url": "http://a.example/"}]})
    [record] = read("a.parquet", parquet(table), url="meta.url")
    assert (record.payload, record.url) == (Html(b"<p>a"), "http://a.example/")
    assert parse_date(record.date) == datetime.fromtimestamp(1_700_000_000, UTC)


def test_a_damaged_row_group_costs_its_rows(read):
    data = bytearray(
        parquet(pa.table({"text": TEXTS}), row_group_size=500, write_page_checksum=True)
    )
    data[len(data) * 3 // 8] ^= 0xFF
    assert outcomes(read("a.parquet", data)) == [*TEXTS[:500], *["damaged"] * 500, *TEXTS[1000:]]
    assert outcomes(read("a.parquet", data[:-100], slices=2)) == ["damaged"]


@pytest.mark.parametrize("held_bytes", [2**23, 1000])
@pytest.mark.parametrize(
    "compress", [gzip.compress, zstandard.ZstdCompressor(write_checksum=True).compress]
)
def test_no_row_of_a_member_with_a_wrong_checksum_stays(read, monkeypatch, compress, held_bytes):
    monkeypatch.setattr(compression, "HELD_BYTES", held_bytes)
    sound, spoilt = compress(LINES), bytearray(compress(LINES))
    spoilt[len(spoilt) // 2] ^= 1
    found = outcomes(read("a.jsonl.gz", sound + spoilt))
    assert found[: len(TEXTS)] == TEXTS
    assert set(found[len(TEXTS) :]) == {"damaged"}


@given(
    st.lists(st.text(min_size=1)),
    st.sampled_from([None, 2]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_a_json_array(read, texts, indent, compress):
    rows = [{"text": text, "more": [{"a": "]}"}]} for text in texts]
    data = json.dumps(rows, indent=indent, ensure_ascii=False).encode("utf-8-sig")
    assert outcomes(read("a.json", compress(data))) == texts


def test_bad_items_of_an_array_cost_only_themselves(read):
    large = json.dumps({"text": '\\"}' * 10**6})
    data = f'[{{"text": "a"}}, 7, {{oops}}, {large}, "x", {{"text": "b"}}, {{"text": "c'
    expected = ["a", "bad_json", "bad_json", "too_large", "bad_json", "b", "cut_off"]
    assert outcomes(read("a.json", data.encode(), max_bytes=1000)) == expected
