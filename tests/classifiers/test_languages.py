import pytest

from classifiers.languages import language_code
from crawlmill.errors import UserError


@pytest.mark.parametrize(
    ("label", "code"),
    [
        ("eng_Latn", "en"),
        (" EN-us", "en"),
        ("cmn_Hani", "zh"),
        ("arb_Arab", "ar"),
        ("tgl_Latn", "tl"),
        ("ceb", "ceb"),
        ("als_Latn", "sq"),
        ("als", "gsw"),
        ("no", "nb"),
        ("und_Zyyy", "und"),
    ],
)
def test_codes(label, code):
    assert language_code(label) == code
    assert language_code(code) == code


@pytest.mark.parametrize("label", ["", "English", "../x", "1"])
def test_what_is_no_code_is_refused(label):
    with pytest.raises(UserError, match="not a language code"):
        language_code(label)
