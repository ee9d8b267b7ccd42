import random

import numpy as np
import pytest

from transforms.extract import Extract
from transforms.html.network import Network
from transforms.html.parse import parse
from transforms.html.training import variations
from transforms.html.training.examples import all_examples
from transforms.html.training.fit import Settings, train
from transforms.html.walk import cut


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
