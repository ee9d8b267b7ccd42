import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.building.examples import translations
from transforms.junk import Junk, garbled_share

LOGIN = (
    "Member login\nPlease enter your user name and password to reach your account.\nUser name\n"
    "Password\nKeep me signed in\nLost your password? Click here to have a new one sent to you.\n"
    "Not a member? Sign up today."
)
NO_RESULTS = (
    "Keine Ergebnisse\nZu Ihrer Suchanfrage wurde leider nichts gefunden. Bitte prüfen Sie die "
    "Schreibweise oder versuchen Sie es mit einem anderen Suchbegriff.\nZurück zur Startseite"
)
GOOD = {
    "en": "Soak the beans overnight, then simmer them with an onion and two bay leaves for about "
    "an hour. Add the salt only at the end, since it toughens the skins. They keep for three days "
    "in their own broth, and taste better on the second.",
    "fr": "Le pont a été bâti à la fin du siècle dernier, après qu'une crue eut emporté le bac. "
    "Les ingénieurs ont découvert sous la rivière une épaisse couche d'argile, où ils ont enfoncé "
    "près de deux cents pieux de chêne. Il a été élargi l'été passé.",
    "ru": "Мост построили в конце прошлого века, после того как паводок унёс паром. Инженеры нашли "
    "под рекой толстый слой глины и забили в него почти двести дубовых свай. Прошлым летом его "
    "расширили, и теперь по нему ходит трамвай.",
    "zh": "这座桥建于上世纪末，当时一场洪水冲走了渡船。工程师在河床下发现了很厚的黏土层，"
    "于是打下了近两百根木桩。去年夏天桥面加宽以后，两岸的居民来往方便多了，孩子们上学也不必再绕远路。",
}


def reason(document, **settings):
    removal = Junk(**settings).check(document)
    return removal and removal.reason


@pytest.mark.parametrize("language", GOOD)
def test_plain_text_stays(make_document, language):
    assert reason(document := make_document(GOOD[language], language=language)) is None
    assert document.junk_score < 0.5
    assert garbled_share(GOOD[language]) == 0


def test_each_kind_has_its_reason(make_document):
    keys = ["cheap shoes", "running shoes sale", "buy sneakers online", "best trainers", "outlet"]
    spam = ", ".join(random.Random(0).choices(keys, k=60))
    assert reason(make_document(LOGIN)) == "no_content"
    assert reason(make_document(NO_RESULTS, language="de")) == "no_content"
    assert reason(make_document(spam)) == "keyword_spam"


def test_a_short_article_with_a_box_of_facts_stays(make_document):
    article = (
        "Harlow Fen\nCountry\nEngland\nCounty\nNorfolk\nArea\t12 km²\nPopulation\t214 (2011)\n"
        "Coordinates\t52°38′N 0°22′E\nHarlow Fen is a village and civil parish in the county of "
        "Norfolk.\nHistory\nIt is first recorded in 1086.[1]\nChurch\nThe tower dates from the "
        "14th century.\nSee also\nList of places in Norfolk\nReferences\n1. County records, p. 41."
    )
    assert reason(make_document(article)) is None


@pytest.mark.parametrize(
    ("language", "written", "read"),
    [
        ("fr", "utf-8", "cp1252"),
        ("fr", "latin-1", "utf-8"),
        ("ru", "utf-8", "cp1251"),
        ("ru", "utf-8", "latin-1"),
        ("zh", "utf-8", "gbk"),
        ("zh", "gbk", "utf-8"),
    ],
)
def test_garbled_text_goes_in_any_language(make_document, language, written, read):
    document = make_document(GOOD[language].encode(written).decode(read, "replace"), language="dz")
    assert (reason(document), document.junk_score) == ("garbled", 1)


def test_no_script_passes_for_garbled(shared_data):
    texts = {name: " ".join(each[:20]) for name, each in translations(shared_data).items()}
    shares = {name: max(garbled_share(t), garbled_share(t.upper())) for name, t in texts.items()}
    assert {name: share for name, share in shares.items() if share} == {}


def test_code_may_show_broken_characters(make_document):
    broken = GOOD["fr"].encode().decode("cp1252", "replace")
    assert reason(make_document(f"{GOOD['en']}\n```\n{broken}\n```", domain="code")) is None


def test_what_the_model_may_not_judge(make_document):
    assert reason(document := make_document(LOGIN, language="dz")) is None
    assert document.junk_score is None
    assert reason(make_document(LOGIN), max_score={"en": 1}) is None


def test_a_tag_of_code_saves_code_but_no_login_page(make_document):
    assert reason(make_document(LOGIN, domain="code")) == "no_content"
    signature = "read_table(path, columns=None)\nReturn the table in a file.\nParameters\npath: str"
    assert reason(make_document(signature, domain="code")) is None
    form = f"```\n{LOGIN}\n```"
    assert reason(make_document(form, domain="code")) is None


@given(st.text())
def test_any_text_gets_a_score(make_document, text):
    Junk().check(document := make_document(text))
    assert 0 <= document.junk_score <= 1
