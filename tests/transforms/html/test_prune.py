"""Pruning a page changes nothing that the walk reads."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from transforms.extract import Extract
from transforms.html.delimiters import Delimiters
from transforms.html.limits import LimitExceeded
from transforms.html.page import MENU
from transforms.html.parse import parse
from transforms.html.prune import Pruned
from transforms.html.render import render
from transforms.html.walk import cut, cut_trusted
from transforms.page import Page

LINKS = "".join(f"<li><a href=/{name}>{name}</a>" for name in ("Home", "Q&amp;A", "Blog"))
PIECES = [
    *("<div>", "</div>", "<p title='>'>", "<A HREF=/x data-y=z>", "</a>", "<b x=1>", "</b>", "\n "),
    *("<script>", "</script>", "<SCRIPT a='</script>'>", "</script x>", "<script/>", "<style>"),
    *("</style>", "<title>", "</title>", "<textarea class=code>", "</textarea>", "<xmp>", "</xmp>"),
    *("<!--", "-->", "--!>", "<!-->", "<!doctype html>", "<?x", "</ ", "<", ">", '"', "<link a=b>"),
    *("<svg><g><path d='M0'/></g></svg>", "<span hidden>", "</span>", "<img alt=", "one", " two "),
]


def letters(source, is_whole):
    blocks = cut(parse(source, 10_000, 512, is_whole), 512).blocks
    return "".join(render(blocks, Delimiters()).text.split())


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_the_pruned_page_has_the_text_of_the_whole(pieces):
    source = f"<body>{''.join(pieces)}".encode()
    assert letters(source, False) == letters(source, True)


@pytest.mark.parametrize(
    ("source", "left"),
    [
        (b'<p onclick="f()" class=a data-b=c>x</p>', b"<p  class=a >x</p>"),
        (b'<a href="/long/way">x</a>', b'<a href="">x</a>'),
        (b"<ul>\n  <li>x</li>\n  <li>y</li>\n</ul>", b"<ul><li>x</li><li>y</li></ul>"),
        (b"a<!-- b --><script>c</script><style>d</style><link><svg><g/></svg>e", b"ae"),
        (b"<script><!--<script></script>--></script>x", b"x"),
        (b'<script type="math/tex">x</script>', b'<script type="math/tex">x</script>'),
        (b"<mjx-container><svg><g/></svg>", b"<mjx-container><svg><g/></svg>"),
        (b"<svg><g><p>Left open</p><svg></svg>", b"<svg><g><p>Left open</p>"),
    ],
)
def test_what_is_left(source, left):
    assert Pruned(source).markup == left


@pytest.mark.parametrize(
    "menu",
    ["<nav><ul>{}</ul></nav>", "<ul class=main-menu>{}</ul>", "<div role=navigation>{}</div>"],
)
def test_a_menu_is_one_block(menu):
    blocks = cut_trusted(f"<div>{menu.format(LINKS)}</div><p>Text").blocks
    assert [(b.text, b.kind == MENU) for b in blocks] == [("Home Q&A Blog", True), ("Text", False)]


@pytest.mark.parametrize(
    "page",
    [
        f"<nav>{LINKS}<p>Text",
        f"<nav>{LINKS}<h1>Text</h1></nav>",
        f"<footer>{LINKS}<p>One</p><p>Text</p></footer>",
        f"<div class=nav>{LINKS}{'Text ' * 99}</div>",
        f"<div><nav>{LINKS}</div><p>Text</p></nav>",
        "<div menu>Text</div>",
    ],
)
def test_what_holds_more_than_a_menu_is_walked(page):
    assert any("Text" in block.text and block.kind != MENU for block in cut_trusted(page).blocks)


def test_the_whole_tree_has_limits_of_its_own():
    html = f"<p>Text.</p><nav>{LINKS}{'<span>' * 60_000}</nav>"
    assert Extract().content(html).text == "Text."
    with pytest.raises(LimitExceeded, match="too_deep"):
        Page(html).tree  # noqa: B018
    assert isinstance(Page("<p>Text.").tree, LexborHTMLParser)
