import pickle

import pytest
from pydantic import ValidationError

from classifiers.files import SHIPPED
from crawlmill.errors import UserError
from transforms.language import Language

ENGLISH = "The ferry leaves the harbour every morning, unless the wind is too strong."
GERMAN = "Die Fähre verlässt jeden Morgen den Hafen, wenn der Wind nicht zu stark ist."


def outcomes(stage, make_document):
    code = "```\n" + "for item in items: print(item, 'is the next one')\n" * 9 + "```"
    documents = [
        make_document(text, language_score=0) for text in (ENGLISH, f"{GERMAN}\n{code}", "12 34")
    ]
    removals = stage.check_batch(documents)
    assert [document.language for document in documents] == ["en", "de", "und"]
    return [removal and removal.reason for removal in removals]


def test_tags_by_the_prose_and_keeps_all(make_document):
    assert outcomes(Language(), make_document) == [None] * 3
    assert outcomes(Language(enabled=False, keep="fr"), make_document) == [None] * 3


def test_keep_and_thresholds_by_language(make_document):
    assert outcomes(Language(keep="ENG, deu"), make_document) == [None, None, "other_language"]
    stage = Language(min_score={"default": 0.5, "und": 0})
    assert outcomes(stage, make_document) == [None] * 3
    assert outcomes(Language(min_score=0.5), make_document) == [None, None, "language_unsure"]


def test_spellings_and_mistakes():
    assert Language(keep="no").keep == Language(keep=["no"]).keep == ("nb",)
    with pytest.raises(ValidationError, match="not a language code"):
        Language(keep="English")
    with pytest.raises(UserError, match="min_score: the model does not know tlh"):
        Language(min_score={"tlh": 0.5}).model_files()


def test_carries_no_local_path_to_a_worker():
    stage = Language()
    stage.model_files()
    assert str(SHIPPED).encode() not in pickle.dumps(stage)
