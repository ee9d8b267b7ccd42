import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.text.words import split_words


def words_of(text):
    words = split_words(text)
    return [text[a : a + n] for a, n in zip(words.starts, words.lengths, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay 3.14, or 1,000!", ["Don't", "pay", "3.14", "or", "1,000"]),
        ("用Python写代码。", ["用", "Python", "写", "代", "码"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("می\u200cخواهم بروم", ["می\u200cخواهم", "بروم"]),
        ("❤\ufe0f — ...", []),
        ("", []),
    ],
)
def test_words(text, expected):
    assert words_of(text) == expected


def test_hashes_ignore_case_but_not_the_order_of_letters():
    upper, lower, anagram = split_words("ÉTÉ été téé").hashes
    assert upper == lower != anagram


def test_a_translation_counts_about_as_many_words():
    english = split_words("The river carries sand from the mountains down to the sea")
    chinese = split_words("河流把泥沙从高山一直带到下游的大海里")
    thai = split_words("แม่น้ำพัดพาทรายจากภูเขาลงสู่ทะเล")
    assert chinese.count() == pytest.approx(english.count(), rel=0.35)
    assert thai.count() == pytest.approx(english.count(), rel=0.35)


@given(st.text(), st.text())
def test_a_space_always_parts_words(left, right):
    apart = [*split_words(left).hashes, *split_words(right).hashes]
    assert list(split_words(f"{left} {right}").hashes) == apart
