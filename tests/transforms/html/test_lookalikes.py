"""Text that resembles furniture, a pop-up or a line number, and has to stay."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from transforms.extract import Extract
from transforms.html.walk import cut_trusted
from transforms.stage import Removal

PROSE = "The tide came in over the flats, and the birds moved up the shore ahead of it, as always."


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<p>A <span class="tooltip">term</span> here', "A term here"),
        ('<p><span class="icon-label">Save</span> it', "Save it"),
        ('<p><span aria-hidden="true">new</span> today', "new today"),
        ("<h2>A</h2><p>apple: a fruit that grows on trees in all cool climates", None),
        ("<div class=cookie-recipe><p>Bake the cookies.</p><a href=/p>Print</a></div>", None),
        ("<section id=informed-consent><p>Consent must be free.</p></section>", None),
        ("<div class=has-cookie-banner><main><p>Our privacy rules.</p></main></div>", None),
        ("<ol class=commentlist><li>Nice.<li>Yes.</ol>", "Nice.\nYes."),
        ("<ol><li>1) One<li>2) Two</ol>", "1) One\n2) Two"),
        ("<ol type=I start=1994><li>a</ol><ol type=a start=27><li>b</ol>", "MCMXCIV. a\naa. b"),
        ("<ol start=x type=i><li value=-1>a<li>b</ol>", "-1. a\n0. b"),
        ("<p>So 2<sup>a</sup> = 8, 10<sup>3</sup>", "So $2^{a}$ = 8, $10^{3}$"),
        ("<pre>1 Alice 31\n2 Bob 28\n3 Eve 40</pre>", "1 Alice 31\n2 Bob 28\n3 Eve 40"),
        ("<pre><b>0</b> a=1\n<b>1</b> b=2\n<b>2</b> c=3</pre>", "0 a=1\n1 b=2\n2 c=3"),
        ("<pre>10 LET A=1\n20 LET B=2\n30 END</pre>", "10 LET A=1\n20 LET B=2\n30 END"),
        ("<template shadowrootmode=open><img alt=A><pre>1</pre></template>", "1"),
        ("<table><tr><td>1<td>Ann<tr><td>2<td>Bob</table>", "1\tAnn\n2\tBob"),
    ],
)
def test_the_walk_keeps(whole, html, text):
    assert whole(html).text == (text or LexborHTMLParser(html).body.text(separator="\n"))


@pytest.mark.parametrize(
    "style",
    [
        "<style>@media (max-width: 600px) { .a { display: none } }</style>",
        "<style>.a { display: none } .a.open { display: block }</style>",
        "<style>.a { display: none } @media (min-width: 9em) { .a { display: flex } }</style>",
        "<style>.a::before, .a:empty, .b .a, .a .b, .ab, #a { display: none }</style>",
        "<style>p >>> .a { display: none } } .a { display: none</style>",
        "<style>.a { opacity: 0; transition: opacity 1s } p { opacity: 0.5 }</style>",
        "<style>.a { opacity: 0 } .a.seen { opacity: 1 }</style>",
        "<style>p { display: none } p:target { display: block }</style>",
        "<style>body { display: none } [class] { visibility: hidden }</style>",
        "<style>:is(.b, .a, .c) b { display: none }</style>",
        "<style media=print>.a { display: none }</style>",
        "<noscript><style>.a { display: none }</style></noscript>",
    ],
)
def test_a_rule_that_does_not_always_hide_hides_nothing(style):
    page = cut_trusted(f"{style}<p class=a>Text")
    assert [(block.text, block.hidden) for block in page.blocks] == [("Text", False)]


def test_data_does_not_replace_the_text_of_the_page():
    data = json.dumps({"articleBody": f"{PROSE} {PROSE} {PROSE} Flat."})
    page = f"<script type=application/ld+json>{data}</script><p>{PROSE}<p>Then.<p>So {PROSE}"
    assert Extract().content(page).text == f"{PROSE}\nThen.\nSo {PROSE}"


@pytest.mark.parametrize("data", ['{"articleBody": ', "[" * 10**5, '{"articleBody": 1}', "null"])
def test_broken_data_is_passed_over(data):
    page = f"<script type=application/ld+json>{data}</script><p>Text."
    assert Extract().content(page).text == "Text."


@pytest.mark.parametrize(
    "start",
    [
        '<?xml version="1.0"?>\r\n<?xml-stylesheet href="a"?><!-- made -->\n<rss version="2.0">',
        '\ufeff<feed xmlns="http://www.w3.org/2005/Atom">',
        "<rdf:RDF>",
    ],
)
def test_a_feed_is_no_page(start):
    assert Extract().content(f"{start}<item>{PROSE}</item>".encode()) == Removal("feed")
    assert Extract().content(f"<p>{PROSE}</p>{start[-9:]}").text.startswith(PROSE)


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("L’été dernier, nous sommes allés à la plage près de la forêt.", "cp1252", "utf-8"),
        ("Сегодня хорошая погода, и мы пошли гулять в парк.", "cp1251", "iso-8859-1"),
        ("今天天气很好，我们一起去附近的公园散步。", "gbk", "utf-8"),
    ],
)
def test_text_that_a_wrong_charset_has_destroyed_is_removed(text, encoding, declared):
    body = f"<p>{text}".encode(encoding)
    assert Extract().content(body, f"text/html; charset={declared}") == Removal("garbled")


@given(st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=2, max_size=4)))
def test_each_cell_stands_in_its_column(whole, rows):
    taken, expected, html = set(), {}, "<table>"
    for y, row in enumerate(rows):
        x, html = 0, html + "<tr>"
        for width, height in row:
            while (x, y) in taken:
                x += 1
            taken |= {(x + i, y + j) for i in range(width) for j in range(height)}
            expected[x, y] = f"x{x}y{y}"
            html += f"<td colspan={width} rowspan={height}>x{x}y{y}"
            x += width
    lines = [line.split("\t") for line in whole(html).text.split("\n")]
    assert {(x, y): lines[y][x] for x, y in expected} == expected
