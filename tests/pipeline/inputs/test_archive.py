import gzip
import io
import random
import zipfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.inputs.record import Html, Pdf
from pipeline.sample.warc import gzipped, record, response
from transforms.stage import Removal

BODIES = [f"<p>{random.Random(n).randbytes(900).hex()}</p>".encode() for n in range(8)]
RECORDS = [response(f"http://a.example/{n}", body) for n, body in enumerate(BODIES)]
MEMBERS = [gzipped(one) for one in RECORDS]
LAYOUTS = {
    "plain": b"".join(RECORDS),
    "by record": b"".join(MEMBERS),
    "whole": gzipped(b"".join(RECORDS)),
    "in blocks": b"".join(gzipped(b"".join(RECORDS)[at:][:3000]) for at in range(0, 18000, 3000)),
}


def outcomes(records):
    """Each record's page number, or its reason."""
    return [
        BODIES.index(r.payload.markup) if isinstance(r.payload, Html) else r.payload.reason
        for r in records
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("slices", [1, 2, 7, 40])
def test_every_layout_in_any_slices(read, layout, slices):
    records = read("a.warc.gz", LAYOUTS[layout], slices)
    assert outcomes(records) == list(range(8))
    assert records == read("a.warc.gz", LAYOUTS[layout])


def test_an_offset_leads_to_its_record(read):
    offset = read("a.warc.gz", LAYOUTS["by record"])[5].offset
    assert gzip.decompress(LAYOUTS["by record"][offset:]).startswith(RECORDS[5])


@given(st.integers(0, 7), st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.integers(1, 5))
def test_a_flipped_byte_costs_one_member(read, victim, place, bits, slices):
    member = bytearray(MEMBERS[victim])
    member[int(place * len(member))] ^= bits
    found = outcomes(
        read("a.warc.gz", b"".join([*MEMBERS[:victim], member, *MEMBERS[victim + 1 :]]), slices)
    )
    assert found[victim] in (victim, "damaged", "cut_off")  # gzip ignores some of its header
    assert found[:victim] + found[victim + 1 :] == [n for n in range(8) if n != victim]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("share", [0.3, 0.55, 0.95])
def test_a_cut_off_file_keeps_what_came_before(read, layout, share):
    data = LAYOUTS[layout]
    *pages, last = outcomes(read("a.warc.gz", data[: int(share * len(data))]))
    assert (pages, last) == (list(range(int(share * 8))), "cut_off")


def test_a_cut_off_file_with_another_appended(read):
    data = b"".join([MEMBERS[0], MEMBERS[1][:600], *MEMBERS[2:]])
    assert outcomes(read("a.warc.gz", data)) == [0, "damaged", *range(2, 8)]


@pytest.mark.parametrize("pack", [bytes, gzipped])
@pytest.mark.parametrize("length", ["5", "3000", "900000", "99999999999", "-1", "many"])
def test_a_wrong_length_costs_one_record(read, pack, length):
    wrong = record("response", "http://a.example/", b"x" * 100, {"Content-Length": length})
    records = read("a.warc", pack(b"".join([*RECORDS[:3], wrong, *RECORDS[3:]])))
    assert isinstance(records[3].payload, Removal)
    assert records.pop(3).url == "http://a.example/"
    assert outcomes(records) == list(range(8))


def test_rubbish_between_records_is_reported(read):
    assert outcomes(read("a.warc", RECORDS[0] + b"rubbish\n" + RECORDS[1])) == [0, "damaged", 1]


def test_a_page_that_quotes_a_record_is_one_page(read):
    [page] = read("a.warc", response("http://a.example/", b"<pre>" + RECORDS[0]))
    assert page.payload.markup.endswith(RECORDS[0])


def test_record_types(read):
    page = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + BODIES[0]
    data = [
        record("request", "http://a.example/", b"GET / HTTP/1.1\r\n\r\n"),
        record("metadata", "http://a.example/", b"fetchTimeMs: 1"),
        record("revisit", "http://a.example/", b""),
        record("response", "http://a.example/", page, {"WARC-Truncated": "length"}),
        record("response", "dns:a.example", b"a.example. 60 IN A 192.0.2.1"),
        record(
            "response", "http://a.example/", page, {"WARC-Identified-Payload-Type": "image/png"}
        ),
        record("resource", "http://a.example/", BODIES[1], {"Content-Type": "text/html"}),
    ]
    assert outcomes(read("a.warc", b"".join(data))) == [
        "revisit",
        "truncated",
        "not_http",
        "not_html",
        1,
    ]


@pytest.mark.parametrize("pack", [bytes, gzipped])
def test_arc(read, pack):
    def arc(n):
        block = b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + BODIES[n]
        line = f"http://a.example/{n} b 192.0.2.1 20080509190241 text/html {len(block)}\n"
        return line.encode() + block + b"\n"

    records = read("a.arc", b"".join(map(pack, [arc(0), arc(1)[:900], arc(2), arc(3)])))
    assert outcomes(records) == [0, "damaged", 2, 3]
    assert (records[0].url, records[0].date) == ("http://a.example/0 b", "20080509190241")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clipped.warc.gz", {"cut_off": 1}),
        ("commoncrawl-16-pages.warc.gz", {"Html": 16}),
        (
            "commoncrawl-2008.arc.gz",
            {"Html": 123, "http_status": 14, "Pdf": 3, "truncated": 5},
        ),
        ("commoncrawl-one-page.warc.gz", {"Html": 1}),
        ("commoncrawl-one-page.warc.wet.gz", {"str": 1}),
        ("example-gzipped-whole.warc.gz", {"Html": 1, "revisit": 1}),
        ("example-iana.org-chunked.warc", {"Html": 1}),
        ("example-resource.warc.gz", {"Html": 1}),
        ("example-space-in-target-uri.warc.gz", {"not_html": 1}),
        ("example-wget-angle-brackets.warc.gz", {"Html": 1, "not_html": 2}),
        ("example.warc", {"Html": 1, "revisit": 1}),
        ("post-test.warc.gz", {"not_html": 3}),
    ],
)
def test_real_files(read, shared_data, name, expected):
    records = read(name, (shared_data / "warc" / name).read_bytes(), slices=3)
    assert (
        Counter(getattr(r.payload, "reason", type(r.payload).__name__) for r in records) == expected
    )
    assert not any(r.url.startswith("<") for r in records)
    assert all(b"<" in r.payload.markup for r in records if isinstance(r.payload, Html))


@pytest.mark.parametrize(
    ("body", "date", "is_whole"),
    [
        (b"<html><p>All of it.</p></BODY></html>\n<!-- 12 ms -->", "2024", True),
        (b"<p>All of it, and no closing tags.</p>\n", "2016", True),
        (b"<html><p>Half of i", "2016", False),
        (b"<html>" + b"<p>a</p>" * 2**17, "2016", False),
        (b"<html><p>Half of it.</p>", "2024", False),
    ],
    ids=range(5),
)
def test_a_whole_page_that_was_marked_as_truncated(read, body, date, is_whole):
    block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + body
    for cause in ("length", "disconnect"):
        marks = {"WARC-Truncated": cause, "WARC-Date": f"{date}-05-01T00:00:00Z"}
        [page] = read("a.warc", record("response", "http://a.example/", block, marks), 1, 2**22)
        assert page.payload[0] == (body if is_whole and cause == "length" else "truncated")


def test_no_record_of_a_member_with_a_wrong_checksum_stays(read):
    whole = bytearray(gzip.compress(b"".join(RECORDS[:3]), compresslevel=0))
    whole[whole.index(BODIES[0]) + 9] ^= 1
    *lost, last = outcomes(read("a.warc.gz", bytes(whole) + MEMBERS[3]))
    assert (set(lost), last) == ({"damaged"}, 3)


def test_plain_text_and_pdfs(read):
    def served(body, kind):
        return response("http://a.example/a", body, headers={"Content-Type": kind})

    large = b"%PDF-1.4" + bytes(2**18)
    data = [
        served("Привет, мир".encode("koi8-r"), "text/plain; charset=koi8-r"),
        served(b"PK\x03\x04\0\0", "text/plain"),
        served(b"%PDF-1.4", "text/html"),
        served(large, "application/octet-stream"),
        record("resource", "metadata://wget.log", b"/home/ann", {"Content-Type": "text/plain"}),
    ]
    payloads = [page.payload for page in read("a.warc", b"".join(data), max_bytes=2**16)]
    assert [getattr(payload, "reason", payload) for payload in payloads] == [
        *("Привет, мир", "not_html", Pdf(b"%PDF-1.4"), Pdf(large), "not_html")
    ]


@pytest.mark.parametrize("slices", [1, 3])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_wacz(read, slices, method):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as package:
        package.writestr("archive/a.warc.gz", b"".join(MEMBERS[:5]))
        package.writestr("pages/pages.jsonl", '{"text": "an index"}')
        package.writestr("archive/b.warc", b"".join(RECORDS[5:]))
    assert outcomes(read("a.wacz", data.getvalue(), slices)) == list(range(8))
    assert outcomes(read("a.wacz", data.getvalue()[:-30], slices)) == ["damaged"]
