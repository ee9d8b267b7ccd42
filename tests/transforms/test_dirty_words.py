import pytest

from crawlmill.errors import UserError
from transforms.dirty_words import DirtyWords
from transforms.lists.word_lists import Phrases, shipped_lists
from transforms.text.words import split_words

MEDICAL = (
    "During vaginal, oral or anal sex, semen from the penis can carry infection to the vagina, "
    "anus or mouth. Masturbation and orgasm are normal, and porn is a poor guide to real sex."
)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Watch FREE PORN: horny sluts, busty babes and the best blowjobs, all day long."),
        ("de", "Geile Schlampen ficken heute in den besten Pornofilmen der ganzen Welt."),
        ("ru", "Смотреть порно онлайн: голые шлюхи и минет каждый день без регистрации."),
        ("zh", "最新无码巨乳人妻视频在线观看，每天更新。"),
        ("sw", "Tazama porn xxx na hentai hapa kila siku bure kabisa."),
    ],
)
def test_removes_adult_pages(make_document, language, text):
    assert DirtyWords().check(make_document(text, language=language)).reason == (
        "too_many_dirty_words"
    )


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", MEDICAL),
        ("en", "Scunthorpe's cockpit analyst documented titles, peacocks and cucumbers in Essex."),
        ("en", "Blue tits and great tits nest in May, and coal tits a little later."),
        ("en", "Horny sluts and porn were the words in question. " + "The court rose. " * 100),
        ("sv", "Filmen tog slut, och dicks bok om cum laude var slut."),
        ("en", "A filter:\n```\nBLOCKED = ['porn', 'xxx', 'milf', 'hentai']\n```"),
        ("en", "..."),
    ],
)
def test_keeps_other_pages(make_document, language, text):
    assert DirtyWords().check(make_document(text, language=language)) is None


def test_reads_ldnoobw_folders_and_spares_their_clinical_words(tmp_path, make_document):
    (tmp_path / "en").write_bytes(
        "\ufeffSex\r\nanus\r\npenis\r\nvagina\r\n\r\n# x\r\n🖕\r\n".encode()
    )
    (tmp_path / "fr-CA-u-sd-caqc").write_text("Zut\nflûte # mild\nsacré bleu\n")
    (tmp_path / "README.md").write_text("zut")
    stage, text = DirtyWords(lists=str(tmp_path)), "Zut, flûte et sacré bleu, dit-il."
    assert len(stage.model_files()) == 4
    assert stage.check(make_document(text, language="fr"))
    assert not stage.check(make_document(text, language="en"))
    assert not stage.check(make_document(MEDICAL))
    assert not DirtyWords(lists=str(tmp_path), max_share={"fr": "60%"}).check(
        make_document(text, language="fr")
    )


def test_a_file_not_named_for_a_language_applies_to_all(tmp_path, make_document):
    (path := tmp_path / "bad.txt").write_text("zut\nflûte\nbleu\n")
    assert DirtyWords(lists=str(path)).check(make_document("zut flûte bleu", language="de"))


def test_an_empty_list_is_an_error(tmp_path):
    with pytest.raises(UserError, match="no word list"):
        DirtyWords(lists=str(tmp_path)).model_files()
    (tmp_path / "en").write_text("\n")
    with pytest.raises(UserError, match="holds no words"):
        DirtyWords(lists=str(tmp_path / "en")).model_files()


def test_the_longest_phrase_counts_once():
    assert Phrases(["a b c", "b", "c d"]).hits(split_words("A b-c d b a")) == (2, 2)


@pytest.mark.parametrize("name", ["dirty_words", "clinical_words", "stop_words"])
def test_shipped_lists_are_well_formed(name):
    entries = [entry for entries in shipped_lists(name).values() for entry in entries]
    assert [e for e in entries if set(e) & set("{},[]") or not len(split_words(e))] == []
