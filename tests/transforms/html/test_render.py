import pytest


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<h1>Title</h1><p>One\n  two.</p>Three<br><br>four<hr>five",
            "Title\nOne two.\nThree\nfour\nfive",
        ),
        ("<ul><li>a<ol><li>b</ol><li><b>c</b></ul><blockquote>d</blockquote>", "a\n1. b\nc\nd"),
        ('<dt><strong>n</strong><span class="classifier">int</span>', "n int"),
        ("<dl><dt>term<dd>meaning</dl>", "term\nmeaning"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1<td><td>3<br>4</table>", "a\tb\tc\n1\t\t3 4"),
        ('<table><tr><td colspan="999999999" rowspan="999999999">a<td>b</table>', "a\tb"),
        ("<table><tr><td>menu<td><p>one<p>two<p>three</table>", "menu\none\ntwo\nthree"),
        ("<b>W</b>ord, <span>sp</span><span>lit</span> <i>a</i> <i>b</i>", "Word, split a b"),
        ("<span>By Ann</span><span>May 5</span>", "By Ann May 5"),
        ('<a href="/a">red</a><a href="/b">green</a>', "red green"),
        (
            '<p>这是<b>粗体</b><a href="/a">链接</a><a href="/b">文字</a>，\n  下一行。',
            "这是粗体链接文字，下一行。",
        ),
        ("<p>a<p>&zwj;<ol><li>&zwj; &lrm;</ol><p>b<br>&#x2060;<br>c", "a\nb\nc"),
        ("<table><tr><td>&zwj;<td>&zwnj;</table><p>&rlm;a&zwnj;b", "\u200fa\u200cb"),
        ("<p>한국어\n문장", "한국어 문장"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        ("a&nbsp;&amp;&#x20;b soft&shy;ly &#27;[0m\x07\x00&#xD800;", "a & b softly [0m\ufffd"),
        ("<pre>a\x1b\r\nb&#13;c\x0cd</pre>", "a\nb\nc\nd"),
        ('a<span style="DISPLAY:none">b</span><!-- c --><style>d</style><svg><text>e</svg>', "a"),
        ('<h2>Usage<a class="headerlink" href="#usage">¶</a></h2>', "Usage"),
        ("<p>A <button>term</button> in <my-tip>a</my-tip> sentence.", "A term in a sentence."),
        ('<?xml version="1.0"?><html><head><script src="a.js"/></head><p>Text</p></html>', "Text"),
    ],
)
def test_structure_without_markdown(whole, html, text):
    assert whole(html).text == text
