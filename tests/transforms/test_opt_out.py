import json
import re

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.sample.warc import response
from transforms.opt_out import OptOut
from transforms.page import Headers, Page
from transforms.text.needles import find_all
from transforms.wishes.licenses import is_among, page_license
from transforms.wishes.rules import ROBOTS, Rules, objector

BY = "https://creativecommons.org/licenses/by/4.0/"
BY_SA = "http://creativecommons.org/licenses/by-sa/3.0/de/deed.en"


def page(html="", **headers):
    own = {name.replace("_", "-"): value.split("\n") for name, value in headers.items()}
    return Page(html.encode(), None, Headers(lambda name: own.get(name.lower(), ())))


@pytest.mark.parametrize(
    ("one", "reason"),
    [
        (page('<META Name="Robots" CONTENT="index,NoAI, noimageai">'), "noai"),
        (page("<p>a<meta content=noai name=GPTBot>"), "noai"),
        (Page('<meta name="robots" content="noai">'.encode("utf-16")), "noai"),
        (page(x_robots_tag="bingbot: nofollow\nmax-snippet: 20, noai"), "noai"),
        (page(x_robots_tag="CCBot: noai"), "noai"),
        (page(tdm_reservation=" 1"), "tdm_reservation"),
        (page('<meta name="tdm-reservation" content="1">', tdm_reservation="0"), "tdm_reservation"),
        (page('<meta name="tdm-reservation" content="0">', tdm_reservation="1"), None),
        (page('<meta name="robots" content="noimageai, noindex">'), None),
        (page('<meta name="keywords" content="noai"><meta name="bingbot" content="noai">'), None),
        (page('<!-- <meta name="robots" content="noai"> --><p>Add &lt;meta content="noai">'), None),
        (page(x_robots_tag="otherbot: noindex, noai"), None),
    ],
)
def test_tags_and_headers(make_document, one, reason):
    removal = OptOut().read_page(make_document("text"), one)
    assert (removal and removal.reason) == reason
    assert OptOut(enabled=False).read_page(make_document("text"), one) is None


def linked(item):
    return f'<script type="application/ld+json">{json.dumps(item)}</script>'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f'<link rel="license" href="{BY_SA}">', "CC-BY-SA-3.0-DE"),
        (
            '<meta name="DC.rights" content="https://creativecommons.org/publicdomain/zero/1.0/">',
            "CC0-1.0",
        ),
        ('<meta name="license" content="CC BY-NC 4.0">', "CC-BY-NC-4.0"),
        (
            '<a rel="license" href="https://spdx.org/licenses/Apache-2.0.html">Terms</a>',
            "Apache-2.0",
        ),
        (linked({"@graph": [{"@type": "Article", "license": BY}]}), "CC-BY-4.0"),
        (f'<footer><a href="{BY}">Some rights reserved</a></footer>', "CC-BY-4.0"),
        (f'<p>Text and images are available under <a href="{BY}">this</a>.', "CC-BY-4.0"),
        (
            f'<p>Photo by Ann, <a href="{BY_SA}">CC</a><p>This work is <a href="{BY}">CC</a>',
            "CC-BY-4.0",
        ),
        (linked({"@type": "Article", "image": {"@type": "ImageObject", "license": BY}}), None),
        (linked([{"@type": "ImageObject", "license": BY}]), None),
        (
            f'<figure><img src=a.jpg><figcaption>Ann, <a rel=license href="{BY}">CC</a></figure>',
            None,
        ),
        (f'<div class="wp-caption"><a rel=license href="{BY}">CC BY</a></div>', None),
        (f'<footer>Icons by Ann are licensed <a href="{BY}">CC BY</a></footer>', None),
        (f'<p>Many scholars prefer <a href="{BY}">an open licence</a> to none.', None),
        (f"<script>/* License: {BY} */</script><a rel=license href=/terms>Terms</a>", None),
    ],
)
def test_a_pages_own_licence(html, expected):
    assert page_license(page(html)) == expected


def test_keeping_licences(make_document):
    assert page_license(page(link=f'</a>; rel="next", <{BY}>; rel="license"')) == "CC-BY-4.0"
    wanted = OptOut(licenses="CC-BY, cc0, mit, bsd-*").licenses
    kept = ["CC-BY-4.0", "CC0-1.0", BY, "GPL-2.0 OR MIT", "BSD-3-Clause AND mit"]
    assert all(is_among(name, wanted) for name in kept)
    assert not any(is_among(name, wanted) for name in ("CC-BY-NC-4.0", "MIT AND GPL-2.0", None))
    assert OptOut(licenses="mit").read_page(make_document("a"), page()).reason == "other_license"


@given(
    st.lists(st.sampled_from([b"noai", b"NoAI", b"no", b"ai", b"x" * 61, b"\x0e"])).map(b"".join)
)
def test_words_are_found_in_any_case(data):
    assert find_all(data, b"noai") == [match.start() for match in re.finditer(b"(?i)noai", data)]


def test_agents_are_known_by_their_whole_names_in_a_file_of_any_size():
    others = "".join(f"User-agent: bot{n}\n" for n in range(9000)) + "Disallow: /a\n" * 9000
    rules = f"{others}User-agent: Google\nDisallow: /b\nUser-agent: CCBot/2.0\nDisallow: /c"
    closed = objector(ROBOTS, Rules(ROBOTS, rules).bare(), OptOut().agents)
    assert [closed(f"http://a.org/{path}") for path in "abc"] == [None, None, "ccbot"]


def test_a_sites_files_apply_to_pages_in_other_files(tmp_path):
    def rules(url, text, **options):
        return response(url, text.encode(), headers={"Content-Type": "text/plain"}, **options)

    closed = "User-agent: *\nDisallow: /"
    reserved = [
        {"location": "/free/*", "tdm-reservation": 0},
        {"location": "/", "tdm-reservation": 1},
    ]
    files = [
        rules(
            "https://a.org/robots.txt", "\ufeffuser-agent: GPTBot\r\ndisallow: /p\r\nallow: /pub"
        ),
        rules("https://b.org/robots.txt", "# ann@gmail.com\nUser-agent: Bingbot\nDisallow: /"),
        rules("https://c.org/robots.txt", closed, date="2020-01-01T00:00:00Z"),
        rules("https://c.org/robots.txt", "", status="404 Not Found"),
        rules("https://d.org/.well-known/tdmrep.json", json.dumps(reserved)),
        rules("https://e.org/docs/robots.txt", closed),
    ]
    expected = {
        "https://a.org/private": "robots_txt",
        "https://A.org:443/p?q": "robots_txt",
        "https://d.org/paper": "tdm_reservation",
        **dict.fromkeys(["https://a.org/public", "https://www.a.org/private", "https://b.org/"]),
        **dict.fromkeys(["https://c.org/", "https://d.org/free/a", "https://d.org/own"]),
        "https://e.org/docs/": None,
    }
    pages = [
        response(url, f"<p>The page at {url} tells of rivers.".encode(), headers=headers)
        for url in expected
        for headers in [{"TDM-Reservation": "0"} if url.endswith("own") else {}]
    ]
    (tmp_path / "pages.warc").write_bytes(b"".join(pages))
    (tmp_path / "robots.warc").write_bytes(b"".join(files) + bytes(2**22))
    recipe = load_recipe("default", only=["opt_out"])
    curate([tmp_path / "pages.warc", tmp_path / "robots.warc"], out := tmp_path / "out", recipe)
    removed = pq.read_table(out / "removed").to_pylist()
    reasons = {row["url"]: row["reason"] for row in removed if row["stage"] == "opt_out"}
    assert reasons == {url: reason for url, reason in expected.items() if reason}
    assert [row["reason"] for row in removed].count("site_rules") == 5
    assert "//a.org/private tells" not in (out / "report.html").read_text()
