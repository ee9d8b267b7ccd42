"""Whole pages through the whole stage, for each kind of fault that extractors are known for."""

# ruff: noqa: E501 (the table has one page a line)

import json
from pathlib import Path

import pytest

from transforms.extract import Extract
from transforms.stage import Removal

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()
]

TEXT = [
    "Bees leave the hive soon after sunrise, when the first flowers open along the railway bank. "
    "Each forager makes about ten trips before the light fails and the air turns cold.",
    "A strong colony needs some twenty kilos of honey to last the winter. Keepers who take more "
    "than the surplus must feed syrup in autumn, while it is still warm enough to be stored.",
    "The queen lays up to two thousand eggs a day in early summer. When the nest grows crowded, "
    "the workers raise a successor, and the old queen leaves with half of them.",
    "Swarms look alarming but seldom sting, since they have neither brood nor stores to defend. "
    "Most hang from a branch for a day while scouts inspect hollow trees and chimneys.",
    "Mites arrived in the valley thirty years ago and killed nearly every wild colony. Some have "
    "since come back, and breeders are now trying to find out what makes them resistant.",
    "Wax is made by young workers, who eat about eight grams of honey for each gram of it. That "
    "is why a keeper spins the combs and gives them back instead of pressing them.",
]
A, B, C, D, E, F = (f"<p>{text}</p>" for text in TEXT)
LEAD = "A year with the valley's last commercial keeper shows how much has changed for honey bees."
SPAM = "Cheap honey, best honey, buy honey online from the leading honey shop in the whole region."
COOKIES = (
    "We use cookies and similar tools to measure our audience and to show you relevant offers."
)
H1 = "<h1>A year of bees</h1>"
CODE = "def weigh(hive):\n    total = sum(hive.frames)\n    return total - hive.tare"
LINES = list(enumerate(CODE.split("\n"), 1))


def site(main, head=""):
    links = "".join(f'<li><a href="/{n}">{n}</a></li>' for n in ("Home", "Farm", "Shop", "About"))
    return (
        f"<title>A year of bees | Field Notes</title>{head}<header><nav><ul>{links}</ul></nav>"
        f"</header>{main}<footer><p>© Field Notes</p><ul>{links}</ul></footer>"
    )


def story(middle, head=""):
    return site(f"<main><article>{H1}{A}{B}{middle}{C}</article></main>", head)


def says(sentence, head=""):
    return story(f"<p>As the keeper told us, {sentence} in most years.</p>", head)


def data(value, kind="application/ld+json"):
    return f'<script type="{kind}">{json.dumps(value)}</script>'


def each(template, items):
    return "".join(template.format(*item) for item in items)


def thread(*posts, post='<div class="post">{}<div class="content">{}</div>{}</div>'):
    by = '<div class="author"><a href="/u/{0}">keeper{0}</a> <span>Posts: 1{0}</span></div>'
    tools = '<div class="actions"><a href="/r">Reply</a> <a href="/l">Like</a></div>'
    rows = ((by.format(n), text, tools) for n, text in enumerate(posts))
    return site(f'{H1}<div class="topic">{each(post, rows)}</div>')


FIGURE = '<figure><img src="a.jpg"><figcaption>Photo: agency</figcaption></figure>'
RELATED = '<div class="related"><h3>Related</h3><a href="/a">Wasps</a> <a href="/b">Ants</a></div>'
SLOT = '<div class="ad-slot"><span>Advertisement</span></div>'
FOOD = [("200 g", "rolled oats"), ("3 tbsp", "honey"), ("100 g", "butter"), ("1 tsp", "ginger")]
METHOD = f"<div class='method'><h2>Method</h2>{A}{B}{C}</div>"
SHELL = '<div id="root"></div>'
SHADOW = '<template shadowrootmode="open">{}</template>'
STEPS = "<li>Light the smoker.</li><li>Lift the lid.</li><li>Find the queen.</li>"
REPLIES = ["Thanks!", "Same here.", "No, in May."]
SLIDES = [(n, f"Frame number {n} is lifted out of the hive on a warm morning.") for n in (1, 2, 3)]

# For each kind: a page, what its text must hold, and what it must not.
KINDS = {
    "article cut short": [
        (site(f"<article>{H1}{A}{B}{FIGURE}{RELATED}{C}{SLOT}{D}{FIGURE}{E}</article>"), TEXT[:5], []),
        (site(H1 + each(f"<section><div>{{}}{{}}</div></section>{SLOT}{FIGURE}", [(A, B), (C, D), (E, F)])), TEXT, []),
        (site(f"<div class=text>{H1}{A}{B}{C}{D}<div class=newsletter><h3>Sign up</h3><button>Go</button></div>{E}{RELATED}{F}</div>"), TEXT, []),
    ],
    "lead paragraph": [
        (site(f"<div class=hero>{H1}<div class=standfirst>{LEAD}</div>{FIGURE}</div><div class=body>{A}{B}{C}</div>"), [LEAD], []),
        (site(f"<header>{H1}<h2>{LEAD}</h2><a href=/ann>Ann Lee</a></header><main>{A}{B}{C}</main>"), [LEAD], []),
        (site(f"<div class=x1>{H1}<time>2 May</time><p class=x2>{LEAD}</p></div>{RELATED}<div class=x3>{A}{B}{C}</div>"), [LEAD], []),
    ],
    "ingredients": [
        (site(f"{H1}<aside><h3>Ingredients</h3><ul>{each('<li>{} <a href=/i>{}</a>', FOOD)}</ul></aside>{METHOD}"), ["200 g rolled oats", "1 tsp ginger"], []),
        (site(f"{H1}{METHOD}<div class=widget>{each('<div><span>{}</span> <span>{}</span></div>', FOOD)}</div>"), ["200 g rolled oats", "1 tsp ginger"], []),
        (site(f"{H1}<form class=recipe-ingredients>{each('<div><input type=checkbox><label>{1}, {0}</label></div>', FOOD)}</form>{METHOD}"), ["rolled oats, 200 g", "ginger"], []),
    ],
    "read more": [
        (story(f'<div class="read-more-content" hidden>{D}{E}</div>'), TEXT[3:5], []),
        (story(f'<div style="display:none">{D}{E}</div><button>Weiterlesen</button>'), TEXT[3:5], ["Weiterlesen"]),
        (story("<p>It ends<span id=more> as it began.</span></p>", "<style>#more{display:none}</style>"), ["It ends as it began."], []),
    ],
    "text in JSON": [
        (site(SHELL, data({"@graph": [{"@type": "WebSite"}, {"articleBody": A + B}]})), TEXT[:2], ["<p>"]),
        (site(f"{H1}{A}{data([{'articleBody': chr(10).join(TEXT)}])}"), ["\n".join(TEXT)], []),
        (site(SHELL + data({"props": {"post": {"content": A + B}}}, "application/json")), TEXT[:2], ["props"]),
    ],
    "shadow DOM": [
        (site(f"<x-a>{SHADOW.format(f'{H1}{A}<x-b>{SHADOW.format(B)}</x-b>')}</x-a>"), TEXT[:2], []),
        (story(f"<div>{SHADOW.format(f'<style>p{{margin:0}}</style>{D}<slot></slot>')}{E}</div>"), TEXT[:5], ["margin"]),
        (story(f'<x-a><template shadowroot="closed">{D}</template></x-a><template><p>{SPAM}</p></template>'), [TEXT[3]], [SPAM]),
    ],
    "consent": [
        (story(f"<div id=onetrust-banner-sdk><p>{COOKIES}</p><button>Accept</button></div>"), [], [COOKIES]),
        (site(f"{SHELL}<dialog open><p>Wir und unsere Partner bitten um Ihre Einwilligung.</p></dialog>"), [], ["Partner"]),
        (site(f"{SHELL}<div class=x9><p>{COOKIES}</p><a href=#>OK</a></div>"), [], [COOKIES]),
    ],
    "list numbers": [
        (story(f"<ol start=4>{STEPS}</ol>"), ["4. Light the smoker.\n5. Lift the lid.\n6. Find"], []),
        (story(f"<ol reversed>{STEPS}</ol>"), ["3. Light the smoker.\n2. Lift the lid.\n1. Find"], []),
        (story(f"<ol><li><p>Prepare well.</p><ol type=a>{STEPS}</ol><li value=7>Close up.</ol>"), ["1. Prepare well.\na. Light", "c. Find the queen.\n7. Close up."], []),
    ],
    "drop cap": [
        (story(f"<div class=dropcap>B</div><p>{TEXT[0][1:].replace('ees', 'umblebees')}</p>"), ["Bumblebees leave"], []),
        (story(f'<p><img src=s.png alt="S">{TEXT[3][1:]}</p>'), [TEXT[3]], []),
        (story(f"<p><span class=drop-cap>M</span>\n  {TEXT[4][1:]}</p>"), [TEXT[4]], []),
    ],
    "ordinals and footnotes": [
        (says("the XIX<sup>e</sup> hive is 1<sup>o</sup>, the 2<sup>ND</sup> n<sup>o</sup> 5"), ["XIXe hive is 1o, the 2ND no 5"], ["$"]),
        (says("yields fell after 1998<sup>4</sup> in the USA<sup>2,3</sup> and the EU<sup>a</sup>"), ["1998 4 in the USA 2,3"], ["$"]),
        (says("the cafés<sup>1</sup> buy it<sup>2</sup> by the m<sup>3</sup>"), ["cafés 1 buy it 2 by the $m^{3}$"], []),
    ],
    "space in a raised text": [
        (says("CO<sub>2 </sub>builds up"), ["$CO_{2}$ builds"], []),
        (says("the 3<sup>rd&nbsp;</sup>frame is full"), ["3rd frame"], []),
        (says("the first<sup> </sup>frame is full"), ["first frame"], []),
    ],
    "tool tip": [
        (says("a <span>super<span class=tooltip>The upper box</span></span> fills up"), ["a super fills up"], []),
        (says("a <a href=/s>super</a><span role=tooltip>The upper box</span> fills up"), ["a super fills up"], []),
        (says("a <span class=has-popover>super <span class=popover-content>The upper box</span></span>fills up"), ["a super fills up"], []),
    ],
    "struck text": [
        (says("a jar costs <s>$12</s>$9"), ["$12 $9"], []),
        (says('it takes <span style="text-decoration: line-through">two</span>three weeks'), ["two three weeks"], []),
        (says("they <ins>swarm</ins> <del>leave</del> in May"), ["they swarm in May"], []),
    ],
    "button in a sentence": [
        (says("the <em><button><span>drones</span></button></em> are driven out"), ["the drones are driven"], []),
        (story("<p><button>Propolis</button> is the resin with which bees seal every crack.</p>"), ["Propolis is the resin"], []),
        (says("the <button>brood</button> <button>nest</button> stays warm"), ["the brood nest stays"], []),
    ],
    "icon name": [
        (says('<span class="material-icons-round md-18">check</span> all is well'), ["us, all is well"], []),
        (says("<mat-icon>home</mat-icon> all is well"), ["us, all is well"], []),
        (says('<span class=x aria-hidden=true>arrow_forward</span> all is well'), ["us, all is well"], []),
    ],
    "line numbers": [
        (story(f"<pre>{each('<span><span class=x>{}</span><span>{}</span></span>' + chr(10), LINES)}</pre>"), [f"\n{CODE}\n"], []),
        (story(f"<div><pre>1\n2\n3</pre><pre>{CODE}</pre></div>"), [f"{TEXT[1]}\n{CODE}\n"], []),
        (story(f"<table>{each('<tr><td>{}<td><pre>{}</pre>', LINES)}</table>"), [f"\n{CODE}\n"], []),
    ],
    "MathML": [
        (says("<math><menclose notation=radical><mi>n</mi></menclose></math> is small"), [r"$\sqrt{n}$"], []),
        (says('<math><menclose notation="bottom box"><mi>n</mi></menclose></math> is small'), [r"$\boxed{\underline{n}}$"], []),
        (says(f'<math><mfenced separators="; ,">{each("<mi>{}</mi>", "abcd")}</mfenced></math> holds'), [r"\left(a;b,c,d\right)"], []),
    ],
    "advert label": [
        (story("<p>- ADVERTISEMENT -</p>"), TEXT[:3], ["ADVERT"]),
        (story("<div><small>Story continues below advertisement</small></div>"), TEXT[:3], ["continues"]),
        (story("<div class=advert-box><p>From our partners</p></div><div>Anzeige</div>"), TEXT[:3], ["partners", "Anzeige"]),
    ],
    "hidden by a style element": [
        (story(f"<p id=k>{SPAM}</p>", "<style>/* x */ h9, #k { color: red; DISPLAY : none !important }</style>"), TEXT[:3], [SPAM]),
        (story(f"<div class='a k'><p>{SPAM}</p></div><style>article > div.k{{visibility:hidden}}</style>"), TEXT[:3], [SPAM]),
        (story(f"<p class=k>{SPAM}</p><div class=m>{D}</div>", "<style>@media print{.m{display:none}} .k{position:absolute;left:-9999px}</style>"), TEXT[:4], [SPAM]),
    ],
    "wrong charset": [
        (says(f"{words} is what they say").encode(), [words], [], f"text/html; charset={label}")
        for words, label in [("süße Grüße", "windows-1252"), ("пчёлы дают мёд", "windows-1251"), ("ミツバチは蜜を集める", "us-ascii")]
    ],
    "rowspan": [
        (story("<table><tr><th>Site<th>Year<th>Kilos<tr><td rowspan=2>Bank<td>2020<td>31<tr><td>2021<td>28</table>"), ["Bank\t2020\t31\nBank\t2021\t28"], []),
        (story("<table><tr><td>May<td rowspan=2>rape<td>pale<tr><td>June<td>firm</table>"), ["June\trape\tfirm"], []),
        (story("<table><tr><td colspan=2 rowspan=2>All<td>31<tr><td>28<tr><td>Bank<td>east<td>9</table>"), ["All\t\t31\nAll\t\t28\nBank\teast\t9"], []),
    ],
    "gallery": [
        (story(f"<div class=gallery>{each('<figure><img src={}><figcaption>{}</figcaption></figure>', SLIDES)}</div>"), TEXT[:3], ["Frame"]),
        (story(f"<ul class=slideshow>{each('<li><div>{} of 3</div><p class=caption>{}</p>', SLIDES)}</ul>"), TEXT[:3], ["Frame", "of 3"]),
        (story(each("<div class=swiper-slide><img src={}><div class=image-caption>{}</div></div>", SLIDES)), TEXT[:3], ["Frame"]),
    ],
    "quoted reply": [
        (thread(A, f"<blockquote><cite>keeper0 wrote:</cite>{A}</blockquote>{B}", C), TEXT[:3], ["wrote"]),
        (thread(A + B, f"<div class=quote>keeper0 said: {TEXT[1][:60]}...</div>{C}", D), TEXT[:4], ["said"]),
        (thread(A, f"<blockquote>{F}</blockquote>{B}", f"<blockquote>{B}</blockquote>{C}"), [TEXT[5], *TEXT[:3]], []),
    ],
    "short reply": [
        (thread(TEXT[0], TEXT[1], *REPLIES), REPLIES, []),
        (thread(A + B, *(f"<p>{reply}</p>" for reply in REPLIES), C), REPLIES, []),
        (thread(A, "<p>+1</p>", B, "<p>Why?</p>", post="<article>{}<div class=x7>{}</div>{}</article>"), ["+1", "Why?"], []),
    ],
}  # fmt: skip

# Faults that neither a class nor a common phrase gives away.
UNMARKED = [
    (story("<div><div>T</div><p>HE QUEEN is marked with a dot of paint.</p></div>"), ["THE QUEEN"], []),
    (story("<span>Я</span><p><a href=/x>блони</a> цветут в саду к концу мая.</p>"), ["Яблони"], []),
    (says("a <span>super<span aria-hidden=true>The upper box</span></span> fills"), ["a super fills"], []),
    (says("a <span>super<span>The upper box</span></span> fills"), ["super The"], []),
    (says("a super<span popover>The upper box</span> fills"), ["a super fills"], []),
    (says('<span style="font-family:Material Icons">star</span> all is well'), ["us, all is"], []),
    (story(f"<button>More</button><p hidden>{TEXT[3]}</p><p hidden>{TEXT[4]}</p>"), TEXT[:5], ["More"]),
    (story(f"<p class=k>{SPAM}</p>", "<style>@media screen{.k{display:none}}</style>"), [], [SPAM]),
    (story("<h4>Advertisement</h4>"), [], ["Advert"]),
    (site(f"{SHELL}<div><h2>Your choices</h2><p>Our partners store cookies on your device.</p><p>{LEAD}</p><button>Accept all</button></div>"), [], ["partners", LEAD]),
    (site(f"{H1}<div class=sidebar><ul><li>2 eggs<li>1 onion<li>300 g flour<li>salt</ul></div>{METHOD}"), ["2 eggs", "salt"], []),
    (story(f"<aside><p>{SPAM}</p></aside>", "<style>article aside{display:none}</style>"), TEXT[:3], [SPAM]),
    (story(f"<div class=k>{D}<span>{SPAM}</span></div>", "<style>.k > span{display:none}</style>"), TEXT[:4], [SPAM]),
    (story(f"<p data-seo=1>{SPAM}</p>", "<style>p[data-seo]{display:none}</style>"), TEXT[:3], [SPAM]),
    (story(f"<p class=k lang=x>{SPAM}</p><p class=k>{TEXT[3]}</p>", "<style>.k[lang=x]{display:none}</style>"), TEXT[:4], [SPAM]),
    (story(f"<p aria-hidden=true>{SPAM}</p>", '<style>[aria-hidden="true"]{display:none}</style>'), TEXT[:3], [SPAM]),
    (story(f'<p style="opacity: 0">{SPAM}</p>'), TEXT[:3], [SPAM]),
    (story(f"<div class=k><p>{SPAM}</p></div>", "<style>.k{opacity:0}</style>"), TEXT[:3], [SPAM]),
    (story(f'<div style="opacity:0;transform:translateY(9px)">{D}</div>'), TEXT[:4], []),
    (says("<i>expand_more</i> all <span>check_circle</span> is <i>well_known</i>"), ["us, all is well_known"], []),
    (site(f"<div class=story>{H1}{A}{B}{C}{D}</div>{SLOT}<div class=x4>{E}</div>"), TEXT[:5], []),
    (site(f"<article>{H1}{A}{B}{C}</article>{RELATED}<section><div>{D}</div></section>"), TEXT[:4], []),
    (site(f"<main><div class=a1>{H1}{A}{B}{C}{D}{FIGURE}</div></main><div class=b2><div class=b3>{F}</div></div>"), [TEXT[5]], []),
]  # fmt: skip


def text_of(page, content_type=None):
    content = Extract().content(page, content_type)
    return "" if content == Removal("no_text") else content.text


def check(text, must, must_not):
    assert [part for part in must if part not in text] == [], text
    assert [part for part in must_not if part in text] == [], text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_reported_page(case):
    check(text_of(case["html"].encode(), case.get("content_type")), case["must"], case["must_not"])


@pytest.mark.parametrize("number", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_other_page_of_the_kind(kind, number):
    page, must, must_not, *content_type = KINDS[kind][number]
    text = text_of(page, *content_type)
    check(text, must, must_not)
    assert [paragraph for paragraph in TEXT if text.count(paragraph[:60]) > 1] == []


@pytest.mark.parametrize("number", range(len(UNMARKED)))
def test_unmarked_fault(number):
    page, must, must_not = UNMARKED[number]
    check(text_of(page), must, must_not)
