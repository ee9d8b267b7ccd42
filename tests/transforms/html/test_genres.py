import pytest

from transforms.html.genres import Genre
from transforms.html.walk import cut_trusted


@pytest.mark.parametrize(
    ("html", "genres"),
    [
        ('<link href="https://a.example/" rel=canonical>', Genre.HOME),
        ('<link rel=canonical href="https://forum.a.example/x">', Genre.THREAD),
        ('<link rel=alternate href="https://a.example/forum/x">', 0),
        ('<meta property=og:url content="//a.example/blog/best-forums">', Genre.ARTICLE),
        ('<meta name=generator content="MediaWiki 1.41">', Genre.MANUAL),
        ('<div itemtype="https://schema.org/QAPage">x</div>', Genre.THREAD),
        ('<script type=application/ld+json>{"@type": ["Product"]}</script>', Genre.PRODUCT),
        ('<script type=application/ld+json>{"@type": "Question"}</script>', 0),
    ],
)
def test_what_a_page_says_it_is(html, genres):
    assert cut_trusted(html).genres == genres
