"""What a worker of the default recipe would load during its first units."""

from importlib import import_module

import pyarrow as pa

from classifiers import language_id
from classifiers.languages import language_code
from classifiers.panel.model import shipped
from pipeline.output.report.render import templates
from transforms.html.model import shipped_network
from transforms.lists.sites import suffix_list
from transforms.text.words import split_words


def preload() -> None:
    pa.array([0])  # imports pandas, where that is installed
    for name in ("pipeline.engine.attempt", "numpy.ma", "pyarrow.acero"):
        import_module(name)
    language_id.load(language_id.FILE)
    language_code("en")
    shipped_network()
    shipped()
    suffix_list()
    split_words("")
    templates()
