import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.filters import pii_recall
from transforms.personal.fields import redact_json
from transforms.personal.redact import (
    find,
    redact_name,
    redact_text,
    replaced,
    untagged,
)
from transforms.pii import Pii
from transforms.text.content import Content, Span
from transforms.url_dedup import normalise_url


def made_up(prefix, length, alphabet=string.ascii_letters + string.digits * 2):
    return prefix + "".join(random.Random(length).choices(alphabet, k=length))


SECRETS = {
    "EMAIL": [
        "ann.o'neil+news@mail.co.uk",
        "JOSÉ@correo.es",
        "ann [at] gmail [dot] com",
        "ann%40gmail.com",
        "x at gmail dot com",
        "ann dot lee AT cs DOT school DOT edu",
        "ann.lee at firm.org",
        "ann at gmail.com",
        "x @ gmail.com",
        "akpm @ firm . org",
        "ann ( at ) firm[.]org",
        "{a,b}@cs.example.edu",
        "\\{ann, bob.lee\\}@school.edu",
        "ann&#64;gmail.com",
        "a&#110;n&#x40;gmail&#46;com",
        "&#97;nn@gmail.com",
    ],
    "PHONE": [
        "+44 20 7946 0958",
        "+14155552671",
        "(415) 555-2671",
        "415-555-2671 ext. 12",
        "415.555.2671",
        "415 867 5309",
        "07911123456",
        "0044 28 8774 1199",
        "030 2345 6789",
        "8 (495) 123-45-67",
        "+49\xa030\xa023456789",
        "۰۲۱-۸۸۷۷۶۶۵۵",
    ],
    "CARD": ["4111 1111 1111 1111", "5500-0000-0000-0004", "3782 822463 10005", "4012888888881881"],
    "IBAN": ["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "no9386011117947"],
    "ID": [
        "536-22-8174",
        "390.533.447-05",
        "54362315K",
        "X-2482300W",
        "360426199101010071",
        "RCCMNL83S18D969H",
        "BOXW310820HNERXN09",
        "131052-308T",
        "2 95 10 99 126 111 93",
        "756.9217.0769.85",
        "880320-0016",
        "971013-9019902",
        "JG 10 37 59 A",
    ],
    "IP": ["81.2.69.142", "2a00:1450:4001:81b::200e"],
    "KEY": [
        made_up("AKIA", 16, string.ascii_uppercase + "234567"),
        made_up("ghp_", 36),
        made_up("sk-proj-", 48),
        made_up("AIza", 35),
        ".".join([made_up("eyJ", 20), made_up("eyJ", 30), made_up("", 43)]),
    ],
}


@pytest.mark.parametrize(("kind", "value"), [(k, v) for k in SECRETS for v in SECRETS[k]])
@pytest.mark.parametrize("frame", ["{}", "It was {}.", "见{}，谢谢", "(see {}) and\nmore", '"{}",'])
def test_replaces(kind, value, frame):
    assert redact_text(frame.format(value)) == frame.format(f"[{kind}]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ring 07911123456", "Ring [PHONE]"),
        ("Call us now on 4673395.", "Call us now on [PHONE]."),
        ("Tel. 02134-1234", "Tel. [PHONE]"),
        ("Teléfono de contacto: 967 231 601", "Teléfono de contacto: [PHONE]"),
        ("Write to ann at firm dot org or not", "Write to [EMAIL] or not"),
        ("My SSN is 536228174, or SSN 536 22 8174.", "My SSN is [ID], or SSN [ID]."),
        ("PESEL: 44051401359", "PESEL: [ID]"),
        ("Aadhaar no. 2341 2341 2346", "Aadhaar no. [ID]"),
        ("NHS number 943 476 5919", "NHS number [ID]"),
        ("Burgerservicenummer 111222333", "Burgerservicenummer [ID]"),
        ("National Insurance number: JG103759A", "National Insurance number: [ID]"),
        ("postgres://admin:MyPassw0rd99@db", "postgres://admin:[KEY]@db"),
        ("mysql://ann:p@ss$w0rd@db.firm.com/x", "mysql://ann:[KEY]@db.firm.com/x"),
        ("redis://:sunshine@cache:6379", "redis://:[KEY]@cache:6379"),
        ("ann:Tr0ub4dor@tcp(db:3306)/x", "ann:[KEY]@tcp(db:3306)/x"),
        ("jdbc:oracle:thin:ann/Tr0ub4dor@db", "jdbc:oracle:thin:ann/[KEY]@db"),
        ("Server=db;User Id=sa;Password=Tr0ub4!;", "Server=db;User Id=sa;Password=[KEY];"),
        ("host=db user=ann password=Tr0ub4dor", "host=db user=ann password=[KEY]"),
        ("See http://a.org/?u=ann&pwd=hunter2.", "See http://a.org/?u=ann&pwd=[KEY]."),
        ("Phone: 467 3395", "Phone: [PHONE]"),
        ("电话：13812345678。", "电话：[PHONE]。"),
        ("ann@gmail.comThanks", "[EMAIL]Thanks"),
        ("ann@gmail.com.Thanks", "[EMAIL].Thanks"),
        ("4111 1111 1111 1111 12/27", "[CARD] 12/27"),
        ("415-555-2671 415-555-2672", "[PHONE] [PHONE]"),
        ("BE68 5390 0754 7034 with thanks", "[IBAN] with thanks"),
        ("Tel.: 030 / 1234567", "Tel.: [PHONE]"),
        ("王先生 021-51234567 13912345678李", "王先生 [PHONE] [PHONE]李"),
        ("IP address 5.9.12.33:8080", "IP address [IP]:8080"),
        (f"api_key = '{made_up('', 32)}'", "api_key = '[KEY]'"),
        (f"AWS_SECRET_ACCESS_KEY={made_up('', 40)}", "AWS_SECRET_ACCESS_KEY=[KEY]"),
        (f"Authorization: Bearer {made_up('', 40)}", "Authorization: Bearer [KEY]"),
        ("postgres://app:Tr0ub4dor@localhost/db", "postgres://app:[KEY]@localhost/db"),
        (
            f"-----BEGIN PRIVATE KEY-----\n{made_up('', 64)}\n{made_up('', 64)}\nAb3=\n-----END",
            "-----BEGIN PRIVATE KEY-----\n[KEY]\n-----END",
        ),
    ],
)
def test_replaces_in_context(text, expected):
    assert redact_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Python 3.11.2.1, Chrome 120.0.6099.71, version 45.12.200.7 and section 4.8.1.2.",
        "Call on 2024-01-15, 15.01.2024, 01/15/2024 10:30 or 2024-01-15 10:30:00; 1999-2004.",
        "ISBN 978-0-306-40615-7, 0-306-40615-2, 0306406152 and 9780306406157.",
        "ann@example.com, ann@mail.example.org, ann@host.test, you@yourdomain.com",
        "127.0.0.1, 10.1.2.3, 192.168.1.1, 192.0.2.7, 8.8.8.8, 255.255.255.0, 2001:db8::1, ::1",
        "4111 1111 1111 1112 and DE89370400440532013001 fail their checksums.",
        "It rose by +1 200 000 000 to 3 141 592 653, or 3.14159265358979 times; x = +0.12345678",
        "2019 / 2020 / 2021: 1500 / 3000, or 13912345678 bytes; 共计 1391234567890 元",
        "logo@2x.png, react@18.2.0, git@github.com:ann/repo.git, @ann.lee",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, 123e4567-e89b-12d3-a456-426614174000",
        "api_key = 'YOUR_API_KEY_GOES_HERE_123', token = os.environ_or_default_value",
        "Comm. ACM 17(12), (1974) 703-704, doi:10.1145/361604.361612, order 4012888888881881",
        "doi:10.1016/j.cell.2009.01.042 and https://doi.org/10.1016/j.cell.2015.05.001",
        "Contact us in Boston, MA 02134-1234, or in Austin, TX 78701-4321 (office).",
        "A margin call of 2500000 dollars; phone sales reached 2345678; call 2 534 567 euros",
        "EC 3.4.21.112, and (EC 2.7.11.100, 3.1.1.101)",
        "Server: openresty/1.9.7.1, Server: nginx 1.9.7.1",
        "Sold at shop dot com; find us at firm dot org, or log in at gmail.com. Thanks @ann.io",
        "Ann Lee at firm.com said so. Meet @ cafe.com/map, and y = x @ self.to",
        "000-12-3456, part 536-22-8174, 54362315A, 360426199101010072, PESEL 44051401358",
        "44051401359 rows, or 250 300 1000",
        "connect(user=name, password=hunter) at ftp://ann:${PASS}@db or amqp://guest:guest@db",
        "http://a.org/?password=YOUR_PASSWORD&bypass=cache&token=1&pwd={pwd}",
        "postgres://user:password@localhost/db at 2019:12:31:23:59",
    ],
)
def test_leaves_look_alikes(text):
    assert redact_text(text) == text


def test_code_and_formulas_lose_only_real_keys_and_addresses(make_document):
    code = (
        "```\ny = x@w.data\nseed = 4012888888881881\nn = 415-555-2671\nssh root@myhost.io\n{}\n```"
    )
    text = f"By ann@gmail.com: $a = 415-555-2671$\n{code}\nThen $b^2$."
    document = make_document(text.format(f"connect('81.2.69.142', '{SECRETS['KEY'][1]}')"))
    Pii().edit(document)
    assert [document.text[a:b] for a, b, _ in document.body.spans] == [
        "$a = 415-555-2671$",
        code.format("connect('[IP]', '[KEY]')"),
        "$b^2$",
    ]
    assert document.text.startswith("By [EMAIL]: $a")


PIECES = st.sampled_from(
    [*SECRETS["EMAIL"][:4], *SECRETS["IP"], *SECRETS["IBAN"], "word", "12", "\n"]
)


@given(st.lists(PIECES).map(" ".join), st.sets(st.integers(0, 200)))
def test_spans_stay_in_order_and_within_the_text(text, edges):
    edges = sorted(edge for edge in edges if edge <= len(text))
    spans = tuple(Span(a, b, "code") for a, b in zip(edges[::2], edges[1::2], strict=False))
    after = replaced(Content(text, spans), find(text, spans))
    moved = [edge for span in after.spans for edge in span[:2]]
    assert moved == sorted(moved)
    assert all(0 <= edge <= len(after.text) for edge in moved)
    assert not find(after.text)


@given(st.text("0149 .-+():/@%aAbx_\n٣", max_size=60))
def test_any_text_gives_ordered_findings(text):
    edges = [edge for found in find(text) for edge in found[:2]]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("https://a.org/leave?who={}&x=1", "ann@gmail.com", "bob@gmail.com"),
        ("https://a.org/?to=x%20{}", "ann%40gmail.com", "bob%2540gmail.com"),
        ("https://a.org/?tel={}", "%2B14155552671", "%2B14155552672"),
        ("https://a.org/?password={}&x=1", "hunter2", "hunter3"),
        ("http://{}/page", "81.2.69.142", "81.2.69.143"),
        ("https://a.org/?token={}", made_up("", 30), made_up("", 31)),
    ],
)
def test_redacted_urls_stay_different_and_confirm_no_guess(make_document, template, one, other):
    def redacted(value, id):
        document = make_document("Some text.", id, url=template.format(value))
        Pii().edit(document)
        return document.url

    first, second = redacted(one, "1"), redacted(other, "2")
    assert one[-7:] not in first
    assert other[-7:] not in second
    assert None not in (urls := {normalise_url(first), normalise_url(second)})
    assert len(urls) == 2
    assert redacted(other, "1") == first
    assert redact_name(first, "seed") == first
    assert untagged(first) == redact_name(template.format(one))


def test_whatever_stands_for_a_password_in_a_url_goes():
    url = "https://ann:{0}@a.org/?user=ann&Password={0}"
    assert redact_name(url.format("secret")) == url.format("redacted-key")


def test_metadata_is_redacted_like_text():
    row = {
        "by": [{"mail": "ann@gmail.com", "phone": 4673395123, "db_password": "hunter"}],
        "seen": {"ann@gmail.com": 1, "bob@gmail.com": 2},
        "link": "http://a.org/?pwd=x1",
        "plain": [1_700_000_000, 0.5, None, True, "CC-MAIN-2024-10"],
    }
    assert json.loads(redact_json(json.dumps(row))) == row | {
        "by": [{"mail": "[EMAIL]", "phone": "[PHONE]", "db_password": "[KEY]"}],
        "seen": {"[EMAIL]": 1, "[EMAIL] 1": 2},
        "link": "http://a.org/?pwd=redacted-key",
    }


@pytest.mark.parametrize(
    "name",
    [
        "<urn:uuid:41111111-1111-1111-a456-426614174000>",
        "4012888888881881",
        "https://a.org/status/4012888888881881",
        "https://a.org/best-headphones-of-07-2024.973407/caf%C3%A9",
    ],
)
def test_plain_names_are_untouched(name):
    assert redact_name(name) == name


def test_removes_a_directory_but_not_an_article(make_document):
    people = "\n".join(f"Member {n}, treasurer: member{n}@gmail.com" for n in range(8))
    documents = [
        make_document(people, "directory"),
        make_document(f"{people}\n{'and so the story goes on ' * 50}", "article"),
        make_document("ann@gmail.com " * 20, "one address"),
    ]
    assert Pii().edit_batch(documents) == [None] * 3
    assert [r and r.reason for r in Pii().check_batch(documents)] == ["dense_with_pii", None, None]


def test_recall_on_labelled_texts(shared_data):
    recall = {kind: found / total for kind, (found, total) in pii_recall(shared_data).items()}
    assert (
        min(recall[kind] for kind in ("EMAIL_ADDRESS", "CREDIT_CARD", "IBAN_CODE", "US_SSN"))
        >= 0.98
    )
    assert recall["PHONE_NUMBER"] >= 0.85
    assert recall["DATE_TIME"] == recall["ZIP_CODE"] == recall["STREET_ADDRESS"] == 0
