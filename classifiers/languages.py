"""One spelling for each language, whichever model or user names it."""

import re
from functools import cache

from crawlmill.errors import UserError

UNDETERMINED = "und"

# Where the CLDR aliases that langcodes follows are not what a corpus wants.
_OWN_CODES = {
    "als": "gsw",  # Wikipedia's, so lid.176's, name for Alemannic; `als_Latn` is Albanian
    "fil": "tl",
    "fuv": "ff",
    "hbs": "sh",
    "no": "nb",  # lid.176's name for Bokmål; it calls Nynorsk `nn`
    "nor": "nb",
    "pbt": "ps",
    "quy": "qu",
    "sh": "sh",
    "tgl": "tl",
    "tl": "tl",
}


@cache
def language_code(label: str) -> str:
    """ISO 639-1 where it exists, else 639-3: `eng_Latn`, `EN` and `en-US` are all `en`."""
    label = label.strip().lower().replace("_", "-")
    head = label.partition("-")[0]
    if not re.fullmatch("[a-z]{2,3}", head):
        raise UserError(f"{label!r} is not a language code such as en, eng or eng_Latn")
    if head in _OWN_CODES and (head != "als" or label == head):
        return _OWN_CODES[head]
    import langcodes  # 60 ms, which `explain` and `report` need not spend

    return langcodes.Language.get(head).prefer_macrolanguage().language or UNDETERMINED
