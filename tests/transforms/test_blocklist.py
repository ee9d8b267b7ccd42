import gzip
import tarfile

import pytest
from pydantic import ValidationError

from crawlmill.errors import UserError
from transforms.blocklist import Blocklist
from transforms.pii import DENSE, ITEMS

ADULT = "Free porn videos with busty milf babes, xxx hardcore sex and blowjobs. " * 3
CLEAN = "The river floods the meadow each spring, and the farmers move their sheep uphill. " * 3


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLMILL_CACHE", str(tmp_path / "cache"))


def blocked(stage, *urls):
    stage.model_files()
    return [bool(stage.screen(url)) for url in urls]


@pytest.mark.parametrize(
    "content",
    [
        "bad.org\nbücher.de\n",
        "\ufeff# mine\r\n\r\n  BAD.org.  # why\r\nxn--bcher-kva.de",
        "127.0.0.1 localhost\n::1 localhost ip6-loopback\n0.0.0.0\tbad.org bücher.de\n",
        "https://www.bad.org/\n*.bücher.de\n",
        'Domain,Reason\n"bad.org",spam\nbücher.de,spam\n',
        "Sites to block:\n- bad.org\n* bücher.de (spam)\n",
        "1. bad.org\n2) [books](http://bücher.de)\n",
        "rank;domain\n1;bad[.]org\n2;bücher.de\nTotal;2\n",
        "Reason,Domain\nspam,bad.org\n,bücher.de\n",
        '["bad.org", "bücher.de"]',
        "! a filter list\n||bad.org^\n||bücher.de^\n",
    ],
)
def test_forms_of_list(tmp_path, content):
    (path := tmp_path / "list.txt").write_bytes(content.encode())
    stage = Blocklist(lists=str(path))
    hits = ["http://bad.org", "https://u@A.b.BAD.org.:8080/x", "bad.org/x", "http://bücher.de/"]
    misses = ["http://notbad.org", "http://bad.org.uk", "http://a.org/bad.org", "http://[", "n/a"]
    assert blocked(stage, *hits, *misses) == [True] * 4 + [False] * 5


@pytest.mark.parametrize("packed", [False, True])
def test_ut1_gives_only_the_chosen_categories(tmp_path, packed):
    path = tmp_path / "blacklists"
    files = {"adult/domains": "bad.org", "adult/urls": "host.org/~x", "press/domains": "news.org"}
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content)
    (path / "porn").symlink_to("adult")
    if packed:
        with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
            archive.add(path, path.name)
        path = tmp_path / "all.tar.gz"
    urls = ["http://bad.org", "http://www.host.org/~X/a", "http://host.org/~xy", "http://news.org"]
    assert blocked(Blocklist(lists=str(path)), *urls) == [True, True, False, False]
    assert blocked(Blocklist(lists=str(path), categories="press"), *urls) == [False] * 3 + [True]
    with pytest.raises(UserError, match="it has adult"):
        Blocklist(lists=str(path), categories="adlut").model_files()


def test_a_long_compressed_list_takes_eight_bytes_an_entry(tmp_path):
    with gzip.open(path := tmp_path / "domains.gz", "wt") as file:
        file.writelines(f"site{n}.com\n" for n in range(50_000))
    urls = [f"http://www.site{n}.com/" for n in (0, 49_999, 50_000)]
    assert blocked(Blocklist(lists=str(path)), *urls) == [True, True, False]
    assert [file.stat().st_size // 50_000 for file in tmp_path.rglob("*.npy")] == [8]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.org\n" * 50 + b"spam org\n", "line 51 is 'spam org'"),
        (b"please block a.org\nb.org\n", "line 1 is 'please"),
        (b"# nothing\n", "holds no domains"),
        (b"<html>\n<body>Not found</body>\n", "line 1 is '<html>'"),
        ("bad.org".encode("utf-16"), "not UTF-8"),
    ],
)
def test_unusable_lists(tmp_path, content, message):
    (path := tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        Blocklist(lists=str(path)).model_files()


def test_domains_in_the_recipe():
    assert blocked(Blocklist(), "http://a.xxx/", "http://essex.org/xxx") == [True, False]
    stage = Blocklist(domains="Bad.org, .zip", allow="good.bad.org")
    stage = Blocklist(**stage.model_dump(mode="json"))
    assert blocked(stage, "//a.bad.org", "//good.bad.org", "//a.zip") == [True, False, True]
    with pytest.raises(ValidationError, match="not a domain"):
        Blocklist(domains=["two words"])


@pytest.mark.parametrize("partitions", [1, 4])
def test_sites_go_as_a_whole(make_document, run_corpus_stage, partitions):
    def pages(url, text, count, **fields):
        urls = (url.format(n) for n in range(count))
        return [make_document(text, url, url=url, **fields) for url in urls]

    documents = [
        *pages("http://v{}.tube.co.uk/", ADULT, 5),
        *pages("http://www.tube.co.uk/about", CLEAN, 1),
        *pages("http://people.org/{}", CLEAN, 4, notes={DENSE: 1, ITEMS: 9}),
        *pages("http://people.org/ann", CLEAN, 1, notes={ITEMS: 2}),
        *pages("http://people.org/lecture", CLEAN, 1, notes={ITEMS: 1}),
        *pages("http://news.org/a{}", ADULT, 2),
        *pages("http://news.org/b{}", CLEAN, 4),
        *pages("http://recrawled.org/one", ADULT, 9),
        *pages("http://recrawled.org/{}", CLEAN, 4),
        *pages("http://tiny.org/{}", ADULT, 3),
        *pages("http://allowed.org/{}", ADULT, 6),
        *pages("http://reddit.com/r/{}", ADULT, 6),
        make_document(ADULT, "no url"),
    ]
    for platform in ("blogspot.com", "wordpress.com"):
        documents += pages(f"http://hot.{platform}/{{}}", ADULT, 6)
        documents += pages(f"http://birds.{platform}/", CLEAN, 1)
    removals = run_corpus_stage(Blocklist(allow="allowed.org"), documents, partitions)
    assert {(id.split("/")[2].lstrip("v01234"), r.reason) for id, r in removals.items()} == {
        (".tube.co.uk", "adult_site"),
        ("www.tube.co.uk", "adult_site"),
        ("people.org", "pii_site"),
        ("hot.blogspot.com", "adult_site"),
        ("hot.wordpress.com", "adult_site"),
    }
    assert len(removals) == 6 + 5 + 6 + 6


def test_naming_domains_leaves_the_adult_ones_blocked():
    stage = Blocklist(domains="spam.org", allow="art.xxx")
    urls = ("http://spam.org/", "http://a.xxx/", "http://art.xxx/")
    assert [bool(stage.screen(url)) for url in urls] == [True, True, False]
