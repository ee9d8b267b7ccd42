import os
import re
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.extraction_scores import score
from transforms.extract import Extract
from transforms.html.training.references import read_pages
from transforms.stage import Removal
from transforms.text.content import Content

STORY = [
    "The river rose overnight, and by morning the lower town stood in half a metre of water.",
    "Volunteers carried sandbags to the school, where forty families had found shelter.",
    "The mayor said that the old dam had held, but that it would be inspected next week.",
    "Rain is forecast until Friday, and the bridge stays closed to all traffic until then.",
]
CHINESE = [
    "昨夜河水猛涨，到今天早晨，下城区的积水已经达到半米深，多条道路无法通行。",
    "志愿者把沙袋运到学校，已有四十个家庭在那里得到临时安置，生活物资供应充足。",
    "市长表示，老水坝经受住了考验，但下周仍将对其进行全面检查，以确保安全。",
]
RUSSIAN = [
    "За ночь река поднялась, и к утру нижний город оказался под водой на полметра.",
    "Добровольцы носили мешки с песком к школе, где укрылись сорок семей.",
]
SECTIONS = ["Home", "World", "Business", "Sport", "Weather", "Contact us"]
LINKS = [f'<a href="/{number}">{name}</a>' for number, name in enumerate(SECTIONS)]


def tagged(tag, texts):
    return "".join(f"<{tag}>{text}</{tag.split()[0]}>" for text in texts)


def site(main, title="Flood"):
    return (
        f"<title>{title} | The Courier</title>"
        f'<div class="top"><ul>{tagged("li", LINKS)}</ul></div>{main}'
        f'<div class="sidebar"><h3>Most read</h3><ul>{tagged("li", LINKS[::-1])}</ul></div>'
        '<div class="cookie-notice">We use cookies to improve this site. <a href="/ok">OK</a></div>'
        "<footer><p>© 2026 The Courier. All rights reserved.</p></footer>"
    )


def lines(html):
    return Extract().content(html).text.split("\n")


@pytest.mark.parametrize("story", [STORY, CHINESE, RUSSIAN], ids=["en", "zh", "ru"])
def test_an_article_comes_without_its_site(story):
    assert lines(site(f'<div class="story">{tagged("p", story)}</div>')) == story


def test_every_post_of_a_thread_is_kept():
    posts = [*STORY, "Thanks, that helps.", "Same here!", "Is the school still open?"]
    thread = "".join(
        f'<div class="post"><div class="author"><a href="/u/{n}">user{n}</a></div>'
        f'<div class="message">{post}</div><a href="/reply">Reply</a></div>'
        for n, post in enumerate(posts)
    )
    kept = lines(site(f'<h1>Flood</h1><div class="thread">{thread}</div>'))
    assert [line for line in kept if line in posts] == posts
    assert not set(kept) & set(SECTIONS)


def test_a_page_laid_out_with_a_table():
    page = (
        f"<table><tr><td>{'<br>'.join(LINKS)}</td>"
        f"<td><font face=Arial>{'<br><br>'.join(STORY)}</font></td></tr></table>"
    )
    assert lines(page) == STORY


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Hello.", "Hello."),
        ("<h1>Notes</h1><p>Short.</p><ul><li>one<li>two</ul>", "Notes\nShort.\none\ntwo"),
        (f"<h1>Flood</h1>{tagged('p', STORY)}<p>Ann</p>", "\n".join(["Flood", *STORY, "Ann"])),
        ('<p>See <a href="/a">the map</a>.</p><p>The end.</p>', "See the map.\nThe end."),
        ("<p>Seen.</p><div hidden><p>Unseen, though it is longer.</p></div>", "Seen."),
        (f'<div hidden id="streamed">{tagged("p", STORY)}</div>', "\n".join(STORY)),
    ],
)
def test_a_plain_page_is_kept_whole(html, text):
    assert Extract().content(html).text == text


def test_a_manual_page_is_kept_whole():
    main = (
        "<main><h1>flood.level</h1><p>Returns the level of a river.</p><h2>Parameters</h2>"
        "<dl><dt>river : str</dt><dd><p>Its name.</p></dd></dl><h2>Notes</h2>"
        r"<p>The level is \(h_0 + t\).</p><h2>Examples</h2><pre>level('Elbe')</pre>"
        "<p>Output:</p><pre>3</pre></main>"
    )
    assert lines(site(main, "flood.level")) == [
        *("flood.level", "Returns the level of a river.", "Parameters", "river : str"),
        *("Its name.", "Notes", "The level is $h_0 + t$.", "Examples", "level('Elbe')"),
        *("Output:", "3"),
    ]


@pytest.mark.parametrize("extractor", ["crawlmill", "trafilatura"])
@pytest.mark.parametrize(
    "html", [b"", " \n", "<img src=a.png><script>go()</script>", "<frameset><frame src=a>"]
)
def test_a_page_with_no_text_is_removed(extractor, html):
    assert Extract(extractor=extractor).content(html) == Removal("no_text")


def test_trafilatura_can_be_called_as_fineweb_did():
    aside, comment = "Our guide to the river's old bridges is out now.", "I was there, and saw it."
    page = site(
        f'<article>{tagged("p", STORY)}<div class="bottom"><p>{aside}</p></div></article>'
        f'<div id="comments"><p>{comment}</p></div>'
    )

    def extras(**settings):
        text = Extract(extractor="trafilatura", **settings).content(page).text
        return [line for line in text.split("\n") if line not in STORY]

    assert extras() == [aside, comment]
    assert extras(include_comments=False) == [aside]
    assert extras(favor_precision=True, include_comments=False) == []


def test_only_the_default_extractor_has_a_model():
    assert [path.is_file() for path in Extract().model_files()] == [True]
    assert Extract(extractor="trafilatura").model_files() == []


def test_a_fresh_process_gives_the_same_text_without_heavy_imports():
    page = site(tagged("p", [*STORY, r"So \(x^2\)."]))
    program = (
        "import sys; from transforms.extract import Extract;"
        "print(ascii(Extract().content(sys.stdin.buffer.read())));"
        "assert not {'trafilatura', 'torch', 'apache_beam', 'transforms.html.training'}"
        " & set(sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input=page.encode(),
        env=os.environ | {"PYTHONHASHSEED": "1"},
    )
    assert output.decode().strip() == ascii(Extract().content(page))


TAGS = "p div pre code b a sup sub table tr td li h1 math mi mfrac nav br noscript button span"
PIECES = [
    *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")),
    *("word", "x", "2", " ", "\n", "\r", "中", "$", "$$", r"\(", r"\)", r"\alpha", "\\", "%"),
    *("&#13;", "&#1;", "&shy;", "&nbsp;", "\x00", "\x1b", "\x85", "\u2028", "\ud804"),
    *('<a href="/">', "<div hidden>", '<span class="math">', '<span class="katex">'),
    *('<div class="highlight">', '<img class="tex" alt="x^2">', r"\begin{align}", r"\end{align}"),
    '<script type="math/tex">y</script>',
]


@pytest.mark.parametrize("extractor", ["crawlmill", "trafilatura"])
@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=60).map("".join))
def test_any_markup_gives_clean_text_and_true_spans(extractor, html):
    content = Extract(extractor=extractor).content(html)
    if isinstance(content, Removal):
        assert content.reason == "no_text"
        return
    text, spans = content
    assert text.strip()
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", text)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    for start, end, kind in spans:
        assert 0 <= start < end <= len(text)
        if kind == "math":
            assert re.fullmatch(r"\$.+\$", text[start:end])
        else:
            assert f"\n{text}\n"[start] == f"{text}\n"[end] == "\n"


@given(st.binary(max_size=200))
def test_any_bytes_give_text_or_a_reason(body):
    content = Extract().content(body)
    assert content == Removal("no_text") or content.text.encode()


# The model has seen the first two sets, so their floors lie above the cross-validated scores.
FLOORS = {
    "web": {"f1": 0.9},
    "chinese-and-forums": {"f1": 0.88},
    "math-and-code": {"formulas": 0.95, "code": 0.9},
}


@pytest.mark.parametrize("name", FLOORS)
def test_scores_on_real_pages_stay_above_their_floors(shared_data, name):
    pages = read_pages(shared_data / "pages" / f"{name}.jsonl.xz")
    contents = (Extract().content(page["html"]) for page in pages)
    scores = score(pages, (c.text if isinstance(c, Content) else "" for c in contents))
    assert {key: scores[key] for key, floor in FLOORS[name].items() if scores[key] < floor} == {}
