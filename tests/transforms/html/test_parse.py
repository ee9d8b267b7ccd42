import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from transforms.extract import Extract
from transforms.html.limits import LimitExceeded, measure
from transforms.html.markup_scan import may_be_costly
from transforms.stage import Removal

TEXTS = {
    "cp932": "今日は天気が良いので、友達と一緒に近くの公園へ散歩に行きました。桜がきれいでした。",
    "euc-jp": "今日は天気が良いので、友達と一緒に近くの公園へ散歩に行きました。桜がきれいでした。",
    "gbk": "今天天气很好，我们一起去附近的公园散步。湖边的花都开了，很多人在那里拍照。",
    "big5": "今天天氣很好，我們一起去附近的公園散步。湖邊的花都開了，很多人在那裡拍照。",
    "euc-kr": "오늘은 날씨가 좋아서 친구와 함께 가까운 공원에 산책을 하러 갔습니다.",
    "windows-1251": "Сегодня хорошая погода, и мы с друзьями пошли гулять в ближайший парк.",
    "windows-1252": "L’été dernier, nous sommes allés à la plage près de la forêt avec Hélène.",
    "utf-8": "Grüße, привет und 你好 in einem Satz.",
}


@pytest.mark.parametrize("declared_in", ["header", "meta", "http-equiv", "nowhere"])
@pytest.mark.parametrize("encoding", TEXTS)
def test_encodings(encoding, declared_in):
    label = "Shift_JIS" if encoding == "cp932" else encoding
    header = f"text/html; charset={label}"
    head = {
        "meta": f'<meta charset="{label}">',
        "http-equiv": f'<meta http-equiv="Content-Type" content="{header}">',
    }.get(declared_in, "")
    body = f"{head}<p>{TEXTS[encoding]}</p>".encode(encoding)
    content = Extract().content(body, header if declared_in == "header" else "text/html")
    assert content.text == TEXTS[encoding]


@pytest.mark.parametrize(
    ("body", "header", "text"),
    [
        (codecs.BOM_UTF8 + "<p>é".encode(), "text/html; charset=gbk", "é"),
        ("<p>é".encode("utf-16"), "text/html; charset=utf-8", "é"),
        ('<meta charset="gbk"><p>é'.encode(), "text/html; charset=utf-8", "é"),
        ("<p>é".encode(), "text/html; charset=no-such-thing", "é"),
        ("<p>é".encode() + b"\xff\xed\xa0\x80", "text/html; charset=utf-8", "é" + "\ufffd" * 4),
        ("<p>é<META".encode(), None, "é"),
        ('\ufeff<meta charset="gbk"><p>é\ud800', None, "é"),
    ],
)
def test_conflicting_and_broken_declarations(body, header, text):
    assert Extract().content(body, header).text == text


PAST_A_LIMIT = {
    "bytes": ("a" * (5 * 2**20 + 1), "too_large"),
    "wide characters": ("中" * 2**21, "too_large"),
    "nodes": ("<br>" * 300_000, "too_many_nodes"),
    "just too deep": ("<div>" * 520, "too_deep"),
    "divs": ("<div>" * 200_000, "too_deep"),
    "lists": ("<ul><li>" * 20_000, "too_deep"),
    "tables": ("<table><tr><td>" * 50_000, "too_deep"),
    "stray end tags": ("<div></span>" * 100_000, "too_deep"),
    "ignored end tags": ("<span><div></span></div>" * 50_000, "too_deep"),
    "end tags in comments": ("<div><!--</div>-->" * 50_000, "too_deep"),
    "reopened formatting": (
        "<p>" + "".join(f"<b id={n}>" for n in range(200)) + "<p>x" * 2000,
        "too_many_nodes",
    ),
    "formatting that only seems closed": (
        "<p>" + "".join(f"<b id={n}><!--</b>-->" for n in range(200)) + "<p>x" * 2000,
        "too_many_nodes",
    ),
    "names": ("".join(f"<i a{n}></i>" for n in range(50_000)), "too_many_names"),
    "attributes": ("<a " + " ".join(f"a{n}" for n in range(200_000)) + ">", "too_many_attributes"),
}


@pytest.mark.parametrize("extractor", ["crawlmill", "trafilatura"])
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_page_past_a_limit_is_removed(extractor, name):
    html, reason = PAST_A_LIMIT[name]
    assert Extract(extractor=extractor).content(html).reason == reason


MARKUP = [
    *("<b id={}>", "<B\nid='{}>'>", "<code/x={}>", "</b>", "</code>", "<span>", "</span>", "x"),
    *("<span a='", "'>", "<p>", "<p>x" * 9, "<td>", "<!--", "-->", "<", "<em", "="),
]


@given(st.lists(st.sampled_from(MARKUP), max_size=150))
def test_markup_that_the_quick_look_clears_gives_few_elements(pieces):
    source = ("<p>" + "".join(piece.format(n) for n, piece in enumerate(pieces))).encode()
    added = len(LexborHTMLParser(source).css("body *")) - source.count(b"<")
    assert added <= 0 or may_be_costly(source, 10**5, 1000, max_reopened=added - 1)


def test_closed_formatting_needs_no_measuring():
    source = "".join(f'<code id="{n}"><span class="pre">x</span></code>' for n in range(1000))
    assert not may_be_costly(source.encode(), 10**5, 1000, max_reopened=0)


def test_limits_are_settings():
    page = "<div><div><p>Some text.</p></div></div>"
    assert Extract(max_bytes=len(page), max_nodes=3, max_depth=4).content(page).text == "Some text."
    assert Extract(max_bytes=9).content(page.encode()) == Removal("too_large", 9)
    assert Extract(max_nodes=2).content(page) == Removal("too_many_nodes", 2)
    assert Extract(max_depth=3).content(page) == Removal("too_deep", 3)


@pytest.mark.parametrize("extractor", ["crawlmill", "trafilatura"])
@pytest.mark.parametrize("tag", ["div", "blockquote", "span", 'div class="highlight"'])
def test_a_page_just_within_the_depth_limit_is_read(extractor, tag):
    text = "At the bottom of it all stands one plain sentence, which has to come out."
    depth = 510 if extractor == "crawlmill" else 248
    content = Extract(extractor=extractor).content(f"<{tag}>" * depth + f"<p>{text}</p>")
    assert content.text == text


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "<p>text"),
        ("", "<p><font size=2>text"),
        ("", "<a href=x>text"),
        ("", "<div><span>text</div>"),
        ("", "<script>'<div>'</script>"),
        ("", "<b><i>text</b></i>"),
        ("<ul>", "<li><span>text"),
        ("<dl>", "<dt>a<dd>b"),
        ("<table>", "<tr><td><font color=red><div>a<td>b"),
        ("<select>", "<option>a"),
        ("<svg>", "<path/>"),
    ],
)
def test_tags_that_the_parser_closes_add_no_depth(start, repeated):
    source = (start + repeated * 500).encode()
    measure(source, max_nodes=5000, max_depth=10)
    with pytest.raises(LimitExceeded, match="too_many_nodes"):
        measure(source, max_nodes=400, max_depth=10)
