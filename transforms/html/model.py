"""Picks a page's main blocks with the trained network."""

from functools import cache
from pathlib import Path

import numpy as np

from transforms.html.choice import choose
from transforms.html.features import features
from transforms.html.network import Network
from transforms.html.page import Block, Page

MODEL_FILE = Path(__file__).with_name("main_content.npz")


def main_blocks(page: Page, network: Network) -> list[Block]:
    if not page.blocks:
        return []
    seen = features(page)
    return choose(page.blocks, seen, network.logits(seen))


@cache
def shipped_network() -> Network:
    with np.load(MODEL_FILE) as arrays:
        return Network(arrays)
