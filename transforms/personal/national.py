"""The numbers that states give to people. python-stdnum knows their checksums."""

import re
from functools import cache
from importlib import import_module
from typing import NamedTuple

from transforms.personal.found import CONTEXT, OTHER_NUMBER, Found, before


class Scheme(NamedTuple):
    module: str | None
    """Of `stdnum`; None for Britain's National Insurance number, which has no checksum."""
    names: str
    """What text calls it, in lower case."""
    form: str | None = None
    """A spelling that gives it away without any name. One number in ten passes a check digit."""


SCHEMES = (
    Scheme("us.ssn", r"ssn|ss ?#|social security", r"[0-8]\d\d-\d\d-\d{4}"),
    Scheme("us.itin", "itin|taxpayer", r"9\d\d-\d\d-\d{4}"),
    Scheme("ca.sin", r"sin(?= ?[:#\d]| is| n[ou])|social insurance|assurance sociale"),
    Scheme("mx.curp", "curp", r"[A-Z]{4}\d{6}[HM][A-Z]{5}\w\d"),
    Scheme("br.cpf", "cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    Scheme("cl.rut", "rut", r"\d\d?\.\d{3}\.\d{3}-[\dkK]"),
    Scheme("ar.cuit", "cui[lt]", r"2[0347]-\d{8}-\d"),
    Scheme("ec.ci", "c[eé]dula"),
    Scheme("gb.nhs", "nhs"),
    Scheme(
        None, "national insurance|nino|ni no|ni number", r"[A-CEGHJ-PR-TW-Z]{2}(?: \d\d){3} [A-D]"
    ),
    Scheme("ie.pps", "ppsn?"),
    Scheme("fr.nir", "nir|insee|s[eé]cu", r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d"),
    Scheme("es.dni", r"d\.?n\.?i|nif", r"\d{8}-?[A-Z]|\d\d\.\d{3}\.\d{3}-?[A-Z]"),
    Scheme("es.nie", "nie", r"[XYZ]-?\d{7}-?[A-Z]"),
    Scheme("pt.nif", "nif|contribuinte"),
    Scheme("it.codicefiscale", "codice fiscale", r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"),
    Scheme("de.idnr", "steuer-?id|idnr|identifikationsnummer"),
    Scheme("at.vnr", "sozialversicherung|sv-?nr"),
    Scheme("ch.ssn", "ahv|avs", r"756\.\d{4}\.\d{4}\.\d\d"),
    Scheme("nl.bsn", "bsn|burgerservice|sofinummer"),
    Scheme("be.nn", "rijksregister|registre national|niss|insz", r"(?:\d\d\.){2}\d\d-\d{3}\.\d\d"),
    Scheme("se.personnummer", "personnummer|personnr", r"(?:19|20)?\d{6}-\d{4}"),
    Scheme("no.fodselsnummer", "f[øo]dselsn|personnummer"),
    Scheme("dk.cpr", "cpr"),
    Scheme("fi.hetu", "henkilötunnus|hetu", r"\d{6}[A-FU-Y-]\d{3}[\dA-Y]"),
    Scheme("is_.kennitala", "kennitala"),
    Scheme("ee.ik", "isikukood|asmens kodas"),
    Scheme("pl.pesel", "pesel"),
    Scheme("cz.rc", "rodné číslo", r"\d{6}/\d{4}"),
    Scheme("ro.cnp", "cnp"),
    Scheme("bg.egn", "егн|egn"),
    Scheme("hr.oib", "oib"),
    Scheme("si.emso", "emšo|jmbg|јмбг"),
    Scheme("gr.amka", "αμκα|amka"),
    Scheme("ru.inn", "инн"),
    Scheme("ua.rntrc", "рнокпп|іпн"),
    Scheme("tr.tckimlik", "kimlik|tckn"),
    Scheme("il.idnr", 'teudat|תעודת זהות|ת[."]ז'),
    Scheme("za.idnr", "(?:sa|african) id", r"\d\d[01]\d[0-3]\d \d{4} [01]8 ?\d"),
    Scheme("in_.aadhaar", "aadh?aa?r|आधार"),
    Scheme("pk.cnic", "cnic", r"\d{5}-\d{7}-\d"),
    Scheme("cn.ric", "身份证|身份證", r"[1-8]\d{5}(?:19|20)\d{9}[\dxX]"),
    Scheme("kr.rrn", "주민", r"\d{6}-\d{7}"),
    Scheme("jp.in_", "マイナンバー|個人番号"),
    Scheme("th.pin", "ประชาชน", r"\d-\d{4}-\d{5}-\d\d-\d"),
    Scheme("my.nric", "nric|mykad", r"\d{6}-\d\d-\d{4}"),
    Scheme("id.nik", "nik|ktp"),
    Scheme("au.tfn", "tfn|tax file"),
)
_ANY_SCHEME = r"national id|identity (?:card|no)|identity number|personal (?:id|code)|tax id"
_ANY_NAME = re.compile("|".join([_ANY_SCHEME, *(scheme.names for scheme in SCHEMES)]))
_FORMS = "|".join(f"(?P<n{n}>{scheme.form})" for n, scheme in enumerate(SCHEMES) if scheme.form)
_FORM = re.compile(
    rf"\b(?=[0-9A-Z][\w. /-]{{8}})(?<![#-])(?<!\w\.)(?:{_FORMS})(?!\w|[.,-]\d)", re.ASCII
)
_NUMBER = re.compile(
    r"(?<!\w)(?:[A-Z]{1,2}-?)?\d(?:[ ./-]?\d){5,17}(?:-?[A-Za-z]{1,2})?(?!\w)", re.ASCII
)
_AFTER_NUMBERS = re.compile(r"^.*\d\d", re.DOTALL)
_NINO = re.compile(r"[A-Z]{2}\d{6}[A-D]", re.IGNORECASE)
_THING = re.compile(
    r"\b(?:part|model|item|catalog|cat|ref|case|docket|tel|phone|fax)\b\D{0,9}$|/$", re.IGNORECASE
)
LETTERS_BEFORE = 6
LETTERS_AFTER = 16
"""How far a number may reach beyond the digits by which it is noticed."""


@cache
def _names(names: str) -> re.Pattern[str]:
    """Short names stand alone; long ones may begin a compound."""
    return re.compile(rf"(?<![a-zа-я])(?:{names})(?:(?![a-zа-я])|(?<=\w{{5}}))")


def _is_valid(scheme: Scheme, number: str) -> bool:
    number = number.replace(" ", "").replace(".", "")
    if not scheme.module:
        return bool(_NINO.fullmatch(number))
    return import_module(f"stdnum.{scheme.module}").is_valid(number)


def national_ids(text: str, start: int, end: int) -> list[Found]:
    """Those in or around a run of digits. In code they are test values."""
    first, last = max(start - LETTERS_BEFORE, 0), end + LETTERS_AFTER
    context = _AFTER_NUMBERS.sub("", text[max(start - CONTEXT, 0) : start]).lower()
    if _ANY_NAME.search(context) and (number := _NUMBER.search(text, max(start - 2, 0), last)):
        is_any = _names(_ANY_SCHEME).search(context)
        named = (scheme for scheme in SCHEMES if is_any or _names(scheme.names).search(context))
        if any(_is_valid(scheme, number[0]) for scheme in named):
            return [Found(*number.span(), "id", in_code=False)]
    return [
        Found(*match.span(), "id", in_code=False)
        for match in _FORM.finditer(text, first, last)
        if match.start() < end
        and _is_valid(SCHEMES[int(str(match.lastgroup)[1:])], match[0])
        and not before(OTHER_NUMBER, text, match.start())
        and not before(_THING, text, match.start())
    ]
