"""Phone numbers, told from the numbers that resemble them."""

import re
from collections.abc import Iterator

from transforms.personal.found import CONTEXT, OTHER_NUMBER, Found, before

_WORDS = (
    r"\b(?:(?:t[eé]l[eé]|cell)?phone[sd]?\b(?!\])|t[eé]l\b|tlf|fax|mobile?\b|cell\b|call\b|dial\b|sms"
    r"|ring\b|contact\b|(?:reach|text) (?:me|us)|handy\b|anruf|ruf(?:en|nummer)?\b|appele[rz]"
    r"|ll[aá]m[ae]|chiama|ligue para|тел\b)|t[eé]l[eé]?f|móvil|cel+ular|whatsapp|hotline|helpline"
    r"|телефон|факс|звон|τηλ|电话|来电|致电|手机|電話|传真|热线|전화|تلفن|هاتف|फोन|☎|📞"
)
_PHONE_WORD = re.compile(rf"(?:{_WORDS})[^\d\n]{{0,24}}\n?$")
_SINCE_NUMBER = re.compile(r"\n?[^\d\n]*")
_PHONE_WORD_NEXT = re.compile(
    rf"(?:{_WORDS})\w*+(?:\W++(?:me|us|him|her|them|now|today|free|at|on|to|is|number|no|nr|office"
    r"|home|work|toll|line|phone|\w{1,3})\b(?<!\bof)(?<!\bfor))*+\W*$",
    re.IGNORECASE,
)
_PHONE_WORD_AFTER = re.compile(r"[ (-]{1,2}(?:fax|mobile|cell|office|phone|tel)\b", re.IGNORECASE)
_NORTH_AMERICAN = re.compile(
    r"(?<![\w./-])(?:(?:\+|00)?1[ .-]?)?(?:\([2-9]\d\d\)[ -]?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)"
    r"\d{4}(?!\d|[.-]\d)",
    re.ASCII,
)
_BY_FORM_ALONE = re.compile(  # North American with spaces, British and Irish mobiles, abroad
    r"(?:1 )?[2-9]\d\d[ -][2-9]\d\d[ -]\d\d(?!00)\d\d|07[1-57-9]\d{8}|08[35-79]\d{7}"
    r"|00[1-9]\d{0,2}(?: ?\(0\))?(?=(?:\D*\d){8,11}$)(?:[ -]\d{1,8}){2,5}"
)
_ZIP_CODE = re.compile(r"\d{5}-\d{4}")
_COUNT = re.compile(r"[1-9]\d{6,8}|\d+000|[1-9]\d{0,2}(?:[ .]\d{3}){2}")
_EVERYDAY_WORD = re.compile(r"\b(?:phones?|mobile|cell|call|dial|ring|contact)\b\D*$", re.I)
"""These speak of much else, so a number that may be a count has to follow them at once."""
_UNIT = re.compile(
    r" ?(?:[%€$£]|(?:dollars?|euros?|pounds|yen|yuan|rupees|usd|eur|gbp|shares|units|bytes|people"
    r"|users|times)\b)",
    re.IGNORECASE,
)
_CHINESE = re.compile(r"(?<![A-Za-z0-9./=_+-])(?:1[3-9]\d{9}|0[1-9]\d\d?-\d{7,8})(?![A-Za-z0-9])")
_HAN = re.compile("[\u4e00-\u9fff]")
_NATIONAL = re.compile(
    r"0[1-9]\d{0,3}(?:[ /-]| / )\d{2,8}(?:[ -]\d{2,6}){0,3}|0[1-9](?:\.\d\d){4}"
    r"|(?:8 ?)?\(\d{2,5}\) ?\d{2,5}(?:[ -]\d{2,5}){1,3}|8[ -]\d{3}[ -]\d{3}-\d\d-\d\d"
)
_NO_PHONE = re.compile(
    r"(?:19|20)\d\d(?:[./-][01]?\d[./-][0-3]?\d(?: .*)?|(?: ?[/ -] ?(?:19|20)\d\d)+|[01]\d[0-3]\d)"
    r"|[0-3]?\d([./ -])[0-3]?\d\1(?:19|20)\d\d(?: .*)?|[0-3]\d([./-])[0-3]\d\2\d\d .*"
    r"|\d{1,3}(?:[ .]\d{3})*[ .]000|(?:\d{1,3}\.){3}\d{1,3}(?: .*)?|.*\d(?: \d){3}\b.*"
    r"|\+\d{1,3}(?:[ .]\d{3})*(?:[ .]000){2}"
    r"|[012]?\d\.[0-5]\d ?- ?[012]?\d\.[0-5]\d|\d\d-\d\d \d\d-\d\d|\((?:19|20)\d\d\).*"
)
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)\d{1,5}\b")


def phones(text: str, start: int, end: int) -> Iterator[Found]:
    if text.endswith("(", 0, start) or text.endswith("(+", 0, start):
        is_closed = 0 <= text.find(")", start, end) < start + 6
        start -= is_closed * (1 + (text[start - 1] == "+"))
    start -= text.endswith("+", 0, start)
    number = text[start:end]
    certain = [match.span() for match in _NORTH_AMERICAN.finditer(text, start, end + 2)]
    if not certain and before(_HAN, text, start):
        certain = [match.span() for match in _CHINESE.finditer(text, start, end + 2)]
    if not certain and _NO_PHONE.fullmatch(number):
        return
    if not certain and _UNIT.match(text, end):
        return
    is_named = _follows_word(text, start) or bool(_PHONE_WORD_AFTER.match(text, end))
    digits = sum(map(str.isdecimal, number))
    if certain:
        spans = certain
    elif _is_part_of_more(text, start, end, is_named):
        return
    elif "+" in number[:2]:
        is_figure = (re.fullmatch(r".\d+\.\d+", number) or digits < 10) and not is_named
        spans = [] if is_figure or not 8 <= digits <= 32 or number[1] == "0" else [(start, end)]
    elif _ZIP_CODE.fullmatch(number) or (
        _COUNT.fullmatch(number) and before(_EVERYDAY_WORD, text, start)
    ):
        spans = [(start, end)] if is_named and before(_PHONE_WORD_NEXT, text, start) else []
    elif is_named:
        spans = [(start, end)] if 7 <= digits <= 32 else []
    else:
        is_isbn = digits == 10 and re.search(r"-\d$", number)
        is_phone = 9 <= digits <= 12 and _NATIONAL.fullmatch(number) and not is_isbn
        spans = [(start, end)] if is_phone or _BY_FORM_ALONE.fullmatch(number) else []
    if spans and before(OTHER_NUMBER, text, start):
        return
    for first, last in spans:
        extension = _EXTENSION.match(text, last)
        # In code, a name is no proof: `call(1234567)`, `cell = 1000000`.
        in_code = is_named and not number.isdecimal() and digits >= 10 and "555" not in number
        yield Found(first, extension.end() if extension else last, "phone", in_code)


def _follows_word(text: str, start: int) -> bool:
    backwards = _SINCE_NUMBER.match(text[max(start - CONTEXT, 0) : start][::-1])
    return bool(backwards and _PHONE_WORD.search(backwards[0][::-1].lower()))


def _is_part_of_more(text: str, start: int, end: int, is_named: bool) -> bool:
    """It stands within a word, a path, a time or a longer figure."""
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    if re.match(r"[:,]\d|_|(?!x\d)[A-Za-z]", after) and not is_named:
        return True
    return bool(re.search(r"\d[:,]$|[_/#]$" if is_named else r"\d[:,]$|[\w/#.-]$", before, re.A))
