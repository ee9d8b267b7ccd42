import random

import numpy as np
import pytest

from transforms.extract import Extract
from transforms.html.network import Network
from transforms.html.parse import parse
from transforms.html.training import variations
from transforms.html.training.examples import all_examples
from transforms.html.training.fit import Settings, train
from transforms.html.training.labels import coverage, doubtful
from transforms.html.walk import cut, cut_trusted


def record(number):
    rng = random.Random(number)
    story, aside = (
        [" ".join(f"w{rng.randrange(9999)}" for _ in range(20)) for _ in range(8)] for _ in range(2)
    )
    parts = [
        f"<div class=story><p>{'<p>'.join(story)}</div>",
        f"<aside><p>{'<p>'.join(aside)}</aside>",
    ]
    rng.shuffle(parts)
    url = f"https://site{number}.example/"
    return {"url": url, "kind": "article", "html": "".join(parts), "text": "\n".join(story)}


def test_a_model_trained_on_a_few_sites_reads_another():
    examples = all_examples({"web": [record(number) for number in range(20)]})
    network = Network(train(examples, Settings(min_sites=5, epochs=40)))
    page = record(99)
    _, blocks = Extract().main_blocks(page["html"].encode(), network)
    assert "\n".join(block.text for block in blocks) == page["text"]


@pytest.mark.parametrize("html", ["a", "<div>a<ul><li>b<li><p>c<p>d</ul></div><p>e<div><p>f<p>g"])
def test_a_page_survives_being_taken_apart(html):
    page = cut(parse(html.encode(), 100, 100), 100)
    counts = np.arange(len(page.blocks))
    tree = variations.as_tree(variations.Labelled(page, counts, counts // 2))
    copy, words, wanted = variations.as_page(tree, page)
    assert (words.tolist(), wanted.tolist()) == (counts.tolist(), (counts // 2).tolist())
    for one, other in zip(page.blocks, copy.blocks, strict=True):
        assert (one.text, one.label, one.path) == (other.text, other.label, other.path)
    for one, other in zip(page.boxes, copy.boxes, strict=True):
        assert (one.label, one.start, one.end) == (other.label, other.start, other.end)


def test_what_a_reference_lacks_by_accident_is_in_doubt():
    paragraphs = [" ".join(f"w{n}x{i}" for i in range(60)) for n in range(9)]
    story = f"<div><p>{paragraphs[0]}<pre>a = 1</pre><p>{'<p>'.join(paragraphs[1:])}</div>"
    blocks = cut_trusted(f"<h1>Title</h1>{story}<footer>The small print</footer>").blocks
    texts = [block.text for block in blocks]

    def doubts(reference):
        return np.flatnonzero(doubtful(blocks, *coverage(texts, "\n".join(reference)))).tolist()

    assert doubts(paragraphs) == [2]
    assert doubts(paragraphs[:3]) == [2, 5, 6, 7, 8, 9, 10]
