import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from transforms.html.features import features
from transforms.html.model import MODEL_FILE, shipped_network
from transforms.html.network import Network
from transforms.html.page import TEXT, Block, Box, Page
from transforms.html.training.network import TorchNetwork, graph, join
from transforms.html.training.references import read_pages
from transforms.html.walk import cut_trusted

ARRAYS = dict(np.load(MODEL_FILE))
PIECES = [
    *("<div>", '<div class="postBody 本文">', "</div>", "<p>", "<h1>", "<li>", "<pre>", "<br>"),
    *("<table>", "<tr>", "<td>", "</table>", "<a href=x>", "</a>", "<b>", "<img>", "<div hidden>"),
    *("Share", "A sentence, with 2 parts.", "中文。", "İ😀", "x<sup>2</sup>", "<math><mi>x</math>"),
]


def seen_in(html):
    return features(cut_trusted(html))


def assert_scores_as_in_training(seen):
    twin = TorchNetwork({name: torch.from_numpy(array) for name, array in ARRAYS.items()})
    expected = twin.logits(join([graph(seen, ARRAYS["vocabulary"])])).numpy()
    assert shipped_network().logits(seen) == pytest.approx(expected, abs=5e-3)


@given(st.lists(st.sampled_from(PIECES), max_size=200))
def test_any_page_scores_as_in_training(pieces):
    assert_scores_as_in_training(seen_in("Start" + "".join(pieces)))


def test_a_deep_page_scores_as_in_training():
    assert_scores_as_in_training(seen_in("<div class=content><p>Some text." * 40))


def test_real_pages_score_as_in_training(shared_data):
    for page in read_pages(shared_data / "pages" / "chinese-and-forums.jsonl.xz")[::5]:
        assert_scores_as_in_training(seen_in(page["html"]))


def test_words_are_cut_as_the_vocabulary_spells_them():
    page = Page("", [Block("Extraordinary É€😀 $5", TEXT, "p mainNav2")], [Box("html", 0, 1)])
    keys = list(features(page).words)
    spelt = [key.to_bytes(8, "little")[:7].rstrip(b"\0").decode() for key in keys]
    assert spelt == ["", "html", "", "p", "main", "nav", "", "extraor", "é", "€", "😀", "$"]
    assert [key >> 56 for key in keys] == [0] * 7 + [1] * 5


@pytest.mark.parametrize("ranges", [[], [(0, 2)], [(1, 1), (0, 1)], [(-1, 1), (0, 1)]])
def test_boxes_outside_the_page_are_refused(ranges):
    with pytest.raises(ValueError, match="box must hold"):
        features(Page("", [Block("a", TEXT, "p")], [Box("div", *ends) for ends in ranges]))


def test_weights_of_another_shape_are_refused():
    network = Network(ARRAYS | {"block.weight": ARRAYS["block.weight"][1:]})
    with pytest.raises(ValueError, match="layer block must take 130"):
        network.logits(seen_in("Text"))
