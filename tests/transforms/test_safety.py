import pyarrow.parquet as pq
import pytest

from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from transforms.safety import Safety

CASINO = (
    "Spin the reels at our casino tonight! New players get 50 free spins and a bonus on the first "
    "deposit. With hundreds of slots, live roulette and fast withdrawals, the jackpot is waiting."
)
CASINO_IT = (
    "Gioca nel miglior casinò online con bonus di benvenuto senza deposito e giri gratis alle slot "
    "machine. Roulette, blackjack e scommesse sportive con soldi veri: registrati e vinci subito."
)
CASINO_PT = (
    "Cadastre-se hoje no nosso cassino e receba um bônus de boas-vindas com cem rodadas grátis. "
    "Faça o seu primeiro depósito e jogue roleta e caça-níqueis com dinheiro de verdade."
)
ADULT = "Free porn tube with xxx videos of horny amateurs, hot sex cams and nude pornstars in HD."
ADULT_NL = "Gratis porno films en geile sexfilmpjes, naakte vrouwen, webcam sex en escort dames."
CLINIC = (
    "Chlamydia is passed on through unprotected vaginal, anal or oral sex. Most people notice no "
    "symptoms, but there may be discharge from the penis or vagina. A urine test finds it, and a "
    "week of antibiotics cures it. Tell your sexual partners, and use a condom until then."
)
ADVICE = (
    "Masturbation is a normal part of growing up. Teenagers often have questions about orgasm, "
    "erections and their first time having sex. Talking openly about pleasure and consent helps "
    "them make safe choices, and so does knowing that porn is not real life."
)
NEWS = (
    "The city council voted on Thursday to refuse a licence for a casino by the harbour. Residents "
    "had told the hearing that gambling would bring debt and crime, while the developer said that "
    "it would create 300 jobs. The mayor expects an appeal to the state commission."
)


def reason(document, **settings):
    removal = Safety(**settings).check(document)
    return removal and removal.reason


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (CASINO, "en", "gambling"),
        (CASINO_IT, "it", "gambling"),
        (CASINO_PT, "pt", "gambling"),
        (ADULT, "en", "adult"),
        (ADULT_NL, "nl", "adult"),
        (ADULT, "und", "adult"),
        (CLINIC, "en", None),
        (ADVICE, "en", None),
        (NEWS, "en", None),
    ],
)
def test_promotion_goes_and_information_stays(make_document, text, language, expected):
    assert reason(make_document(text, language=language)) == expected


def test_a_host_adds_evidence_but_condemns_no_plain_text(make_document):
    def score(url):
        document = make_document(CLINIC, url=url)
        assert reason(document) is None
        return document.measures[0].value

    assert score("https://sex-cams.example/") > score(None) == score("http://sussex.ac.uk/")
    assert score("http://[") == score(None)


def test_a_plain_name_speaks_for_games_but_saves_no_casino(make_document):
    def score(text, url):
        reason(document := make_document(text, url=url))
        return document.measures[1].value

    game = "Play online with friends, win bonus coins in the daily spin, and unlock new cards."
    assert score(game, "https://toys.example/") < score(game, None)
    assert score(CASINO, "https://toys.example/") > 0.5


def test_each_kind_can_be_kept(make_document):
    assert reason(make_document(CASINO), max_gambling=1) is None
    assert reason(make_document(ADULT), max_adult=1) is None


def test_its_verdicts_count_against_the_site(tmp_path, write_jsonl):
    texts = enumerate([*[CASINO] * 4, NEWS])
    rows = [{"url": f"https://lucky.example/{n}", "text": text} for n, text in texts]
    source = write_jsonl(tmp_path / "in.jsonl", [*rows, {"url": "https://a.example", "text": NEWS}])
    recipe = load_recipe(only=["safety", "blocklist"])
    curate([source], tmp_path / "out", recipe, Runner(workers=1))
    stages = pq.read_table(tmp_path / "out/removed")["stage"].to_pylist()
    assert sorted(stages) == ["blocklist", *["safety"] * 4]
