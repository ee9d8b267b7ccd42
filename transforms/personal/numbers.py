"""Runs of digits, and among them card numbers, IBANs and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from stdnum import luhn
from stdnum.iso7064 import mod_97_10

from transforms.personal.found import CONTEXT, OTHER_NUMBER, Found, before
from transforms.personal.national import national_ids
from transforms.personal.phones import phones
from transforms.text.needles import as_zeros

# The patterns that scan a whole text read each digit as 0, since a literal start is found faster.
_RUN = re.compile(  # seven digits or more, or as few as an IP address has
    rb"0(?:(?:0|[ ./-]?\(?0|\)[ .-]?0| [/-] 0){6,}+|0*+(?:\.0++){3})"
)
_DECIMAL = re.compile(rb"\d+\.\d+")
_LETTERED = re.compile(  # where an IBAN, or a national number with letters in it, may be
    rb"00(?:(?<=\b[A-Za-z]{2}00)(?P<iban>(?=(?:[ -]?[A-Za-z0]){11}))"
    rb"|(?<=[A-Z]{2}00)(?=0000[A-Z]|[A-Z]00[A-Z]0)|(?<=\b[A-Z]{2} 00)(?= ?00 ?00 ?[A-D])"
    rb"|0000(?=[A-Y]000))"
)
_DATE = re.compile(  # most runs are, so it is asked first
    r"(?:19|20)\d\d(?:[./-][01]?\d[./-][0-3]?\d(?: \d\d?)?| ?[/-] ?(?:19|20)\d\d)"
    r"|[0-3]?\d([./-])[0-3]?\d\1(?:19|20)\d\d(?: \d\d?)?"
)
_IN_DOI = re.compile(r"\b10\.\d{4,5}(?:/|%2[fF])[^\s&\"<>]*$")

MIN_CARD_DIGITS = 12
_CARD = re.compile(
    r"(?<![\w.])(?:\d{12,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{1,4}|\d{6}\1\d{4,5}))(?!\w|[.,]\d)",
    re.ASCII,
)
_CARD_ISSUER = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}"
    r"|(?:1800|2131)\d{11}|6\d{15}|62\d{17}|(?:50(?:18|20|38)|5[6-8]\d\d|6304|67[56]\d)\d{8,15}"
)
_CARD_WORD = re.compile(
    r"card|credit|debit|visa|amex|maestro|\bcc|karte|carte|tarjeta|cart[aã]|карт|卡", re.IGNORECASE
)

_IBAN = re.compile(r"(?:[ -]?[A-Za-z0-9]){15,34}")
_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FO GL NL SD FK",
        19: "MK SI",
        20: "AT BA EE KZ LT LU MN XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS VA",
        23: "AE GI IL IQ OM SO TL",
        24: "AD CZ ES MD PK RO SA SE SK TN VG",
        25: "LY PT ST",
        26: "IR IS TR",
        27: "BI DJ FR GR IT MC MR SM",
        28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
        29: "BR EG PS QA UA",
        30: "JO KW MU YE",
        31: "MT SC",
        32: "LC",
        33: "RU",
    }.items()
    for country in countries.split()
}

_IPV4 = re.compile(r"(?<!\w)(?<!\w\.)(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)", re.ASCII)
_IPV6 = re.compile(r":(?<=\b[23][0-9a-fA-F]{3}:)[0-9a-fA-F:]{5,34}+(?!\w)", re.ASCII)
_IP_WORD = re.compile(
    r"(?:\bip(?:v4)?|addr(?:ess)?)\b[^\d\n]{0,12}$|(?:host|server|ping)\b(?: is| at)?\W{0,4}$"
    r"|//$|@$",
    re.IGNORECASE,
)
_VERSION_WORD = re.compile(
    r"(?:\bv|\bver|versi[oó]n|версия|版本|build|release|firmware|driver|update|section|chapter|§"
    r"|clause|\boid)s?\W{0,4}$|[a-z][-/_]$|[=<>~]=$",
    re.IGNORECASE,
)
_ENZYME = re.compile(r"(?:\bE\.? ?C\b|[Ee]nzyme)\D{0,12}(?:[1-7](?:\.\d+){3}\D{1,6})*[1-7]\.$")
_NOBODY = {"1.0.0.1", "1.1.1.1", "1.2.3.4", "8.8.4.4", "8.8.8.8", "9.9.9.9", "93.184.216.34"}
"""Public resolvers, and the addresses that every tutorial uses."""


def numbers(text: str, in_ascii: bytes) -> Iterator[Found]:
    """`text` has its digits, spaces and hyphens in ASCII."""
    shape = as_zeros(in_ascii)
    for run in _RUN.finditer(shape):
        start, end = run.span()
        if _DECIMAL.fullmatch(run[0]) and not (text[start - 1] == "+" and b"." in run[0][1:4]):
            continue
        if _DATE.fullmatch(text, start, end):
            continue
        found = [*_ipv4(text, start, end)] if run[0].count(b".") >= 3 else []
        found = found or national_ids(text, start, end)
        if not found and end - start >= MIN_CARD_DIGITS:
            found += _cards(text, start, end)
        found = found or [*phones(text, start, end)]
        if found and not before(_IN_DOI, text, start, 2 * CONTEXT):
            yield from found
    for hint in _LETTERED.finditer(shape):
        yield from _iban(text, hint.start() - 2) if hint.lastgroup else ()
        yield from national_ids(text, *hint.span())
    for match in _IPV6.finditer(text):
        start, end = match.start() - 4, match.end()
        end -= text[end - 2] != ":" == text[end - 1]
        if _is_public(text[start:end]):
            yield Found(start, end, "ip")


def _is_public(address: str) -> bool:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    return parsed.is_global and not parsed.is_multicast and address not in _NOBODY


def _ipv4(text: str, start: int, end: int) -> Iterator[Found]:
    for match in _IPV4.finditer(text, start, end + 2):
        parts = list(map(int, match[0].split(".")))
        if parts[3] and _is_public(match[0]):
            # Versions and section numbers have small parts.
            is_small = not parts[1] or (max(parts[:2]) < 32 and max(parts[2:]) < 100)
            is_version = is_small or before(_VERSION_WORD, text, match.start())
            if before(_ENZYME, text, match.start() + 2, 2 * CONTEXT):
                continue
            if not is_version or before(_IP_WORD, text, match.start()):
                yield Found(*match.span(), "ip")


def _cards(text: str, start: int, end: int) -> Iterator[Found]:
    while match := _CARD.search(text, start, end + 2):
        start, digits = match.start() + 1, re.sub(r"\D", "", match[0])
        if not luhn.is_valid(digits) or len(set(digits)) == 1 or match.end() > end:
            continue
        is_named = before(_CARD_WORD, text, match.start(), 2 * CONTEXT)
        is_id = text.endswith(("/", "#"), 0, match.start()) or before(OTHER_NUMBER, text, start - 1)
        if (is_named and not digits.startswith("97")) or (
            _CARD_ISSUER.fullmatch(digits) and not is_id
        ):
            is_test_number = len(set(digits)) <= 3
            yield Found(*match.span(), "card", in_code=is_named and not is_test_number)
            start = match.end()


def _iban(text: str, start: int) -> Iterator[Found]:
    length = _IBAN_LENGTHS.get(text[start : start + 2].upper())
    if length and (match := _IBAN.match(text, start)):
        places = [i for i in range(*match.span()) if text[i] not in " -"][:length]
        code = "".join(text[i] for i in places[4:] + places[:4])
        if len(code) == length and mod_97_10.is_valid(code.upper()):
            yield Found(start, places[-1] + 1, "iban")
