"""Rebuilds the extractor's model: python -m transforms.html.training PAGES MANUALS"""

from pathlib import Path
from typing import Any

import numpy as np
import typer

from transforms.html.model import MODEL_FILE
from transforms.html.training.examples import all_examples, labelled_pages
from transforms.html.training.fit import Settings, train


def main(pages: Path, manuals: Path, out: Path = MODEL_FILE) -> None:
    """Trains on all labelled pages, and replaces the shipped model.

    PAGES is a folder of page sets (`*.jsonl.xz`), MANUALS a folder of unpacked Debian packages.
    """
    arrays: dict[str, Any] = train(all_examples(labelled_pages(pages, manuals)), Settings())
    np.savez_compressed(out, **arrays)


if __name__ == "__main__":
    typer.run(main)
