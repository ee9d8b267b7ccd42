import gzip

import pytest

from crawlmill.errors import UserError
from pipeline.inputs.files import find_inputs
from pipeline.inputs.listing import COMMON_CRAWL, listed_files
from tests.support.servers import files_in, serving

CRAWL = "crawl-data/CC-MAIN-2026-01"
NAMES = [f"{CRAWL}/segments/1/warc/{name}.warc.gz" for name in "cab"]
CLEAN = "".join(f"{name}\n" for name in NAMES)


@pytest.fixture
def mirror(tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / CRAWL / "warc.paths.gz").write_bytes(gzip.compress(CLEAN.encode()))
    return tmp_path


def test_the_first_files_are_those_of_the_listing_and_no_others_are_asked_for(mirror):
    (mirror / NAMES[2]).unlink()
    with serving(files_in(mirror)) as url:
        found = find_inputs([f"{url}/{CRAWL}/warc.paths.gz"], first=2)
        assert [file.path for file in found.files] == [f"{url}/{NAMES[1]}", f"{url}/{NAMES[0]}"]
        with pytest.raises(UserError, match=f"{NAMES[2]}: HTTP 404"):
            find_inputs([f"{url}/{CRAWL}/warc.paths.gz"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        "# January\n\n" + CLEAN.replace("\n", " \t\n\n  ") + NAMES[0],
    ],
)
def test_a_listing_reads_the_same_however_it_was_saved(mirror, text):
    (mirror / "my.paths").write_bytes(text.encode())
    assert find_inputs([str(mirror / "my.paths")]) == find_inputs(
        [str(mirror / CRAWL / "segments")]
    )


def test_a_downloaded_listing_still_means_common_crawl(tmp_path):
    (tmp_path / "warc.paths").write_text(f"{NAMES[0]}\nown/a.arc\ns3://bucket/b.wet.gz")
    assert list(listed_files(str(tmp_path / "warc.paths"))) == [
        f"{COMMON_CRAWL}/{NAMES[0]}",
        f"{tmp_path}/own/a.arc",
        "s3://bucket/b.wet.gz",
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\n", "lists no file"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "is damaged"),
        (b"a.warc\npath,size\n", "line 2"),
    ],
)
def test_an_unusable_listing_gets_a_message(mirror, data, message):
    (mirror / "my.paths").write_bytes(data)
    with pytest.raises(UserError, match=message):
        find_inputs([str(mirror / "my.paths")])


def test_a_server_cannot_make_the_job_read_local_files(mirror):
    (mirror / "my.paths").write_text(str(mirror / NAMES[0]))
    with serving(files_in(mirror)) as url, pytest.raises(UserError, match="names the local"):
        find_inputs([f"{url}/my.paths"])
