"""What a worker of the default recipe would load during its first units."""

import pyarrow as pa

from classifiers import fasttext_model
from classifiers.languages import language_code
from classifiers.panel.model import shipped
from transforms.html.model import shipped_network
from transforms.language import Language
from transforms.lists.sites import suffix_list
from transforms.text.words import split_words


def preload() -> None:
    pa.array([0])  # imports pandas, where that is installed
    fasttext_model.load(Language().path)
    language_code("en")
    shipped_network()
    shipped()
    suffix_list()
    split_words("")
