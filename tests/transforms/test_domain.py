import pytest

from benchmarks.judging import domain_figures
from classifiers.files import SHIPPED
from crawlmill.errors import UserError
from transforms.domain import Domain
from transforms.topic import Topic

PROGRAM = "def area(shape):\n    if shape is None:\n        return 0\n    return shape.size() * 2"
PROOF = (
    "Suppose that the square root of two is rational, say p/q in lowest terms. Squaring both "
    "sides of the equation shows that p is an even integer, and hence so is q. This "
    "contradiction proves the theorem."
)


@pytest.mark.parametrize(
    ("text", "language", "domain"),
    [
        (f"Так считают площадь:\n```\n{PROGRAM}\n```", "ru", "code"),
        (f"import math\n\n{PROGRAM.replace('    ', ' ')}\n\nprint(area(None))", "en", "code"),
        (r"Die Fläche ist $A = \pi r^2$ und der Umfang $U = 2 \pi r$.", "de", "math"),
        (PROOF, "en", "math"),
        (PROOF, "dz", "general"),
        ("Ein Gedicht:\n```\nÜber allen Dächern\nliegt der Schnee\n```", "de", "general"),
        ("Tickets cost $5 or 6$ at the door, and the band plays at nine.", "en", "general"),
    ],
)
def test_domains(make_document, text, language, domain):
    document = make_document(text, language=language)
    assert Domain().check_batch([document]) == [None]
    assert document.domain == domain


def test_a_model_of_something_else_is_refused():
    with pytest.raises(UserError, match="needs a label `code` or `math`"):
        Domain(model=str(SHIPPED / "language.ftz")).model_files()


def test_topics_and_formats(make_document):
    film = "The director's new film has a fine cast, and its soundtrack album tops the charts."
    soup = "Chop the onions and garlic, simmer them in stock, and serve the soup with bread."
    suppe = (
        "Für die Suppe Zwiebeln, Kartoffeln und Knoblauch hacken und in Butter anbraten. Mit Brühe "
        "und Sahne zwanzig Minuten kochen, mit Salz und Pfeffer würzen und mit Brot servieren."
    )
    texts = (film, "en"), (soup, "en"), (suppe, "de"), (soup, "dz")
    documents = [make_document(text, language=language) for text, language in texts]
    removals = Topic(remove="Food_and_drink").check_batch(documents)
    assert [d.topic for d in documents] == ["arts_and_entertainment", *["food_and_drink"] * 2, None]
    assert [r and r.reason for r in removals] == [None, "unwanted_topic", "unwanted_topic", None]
    faq = make_document(
        "Frequently asked questions\nCan I change my order?\nYes, until we have packed it.\n"
        "How do I return an item?\nWrite to us, and we will send you a label."
    )
    assert Topic(remove_formats="faq").check_batch([faq])[0].reason == "unwanted_format"
    with pytest.raises(UserError, match="no topic 'arts'; choose from adult, arts_and"):
        Topic(remove="arts").model_files()
    with pytest.raises(UserError, match=r"remove_formats: no format 'shop'"):
        Topic(remove_formats="shop").model_files()


def test_the_shipped_model_on_held_out_sites(shared_data):
    labels = domain_figures(shared_data)["labels"]
    assert min(labels["code"]["precision"], labels["code"]["recall"]) >= 0.85
    assert labels["math"]["precision"] >= 0.85
    assert labels["math"]["recall"] >= 0.8
