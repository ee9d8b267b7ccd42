import gzip
import itertools
import json

import pytest

from crawlmill.errors import UserError
from pipeline.curate import curate
from pipeline.inputs.files import find_inputs, plan_units
from pipeline.inputs.listing import COMMON_CRAWL, listed_files
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from tests.support.servers import Reply, files_in, serving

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


def throttling(count, asked):
    """Serves a listing and its files, of many sizes. Now and then it turns a request away."""
    turns = itertools.count(1)

    def answer(request):
        asked.append(request.path)
        if status := {0: 403, 1: 403, 45: 503}.get(next(turns) % 90 if len(asked) > 2 else 2):
            return Reply(status, {})
        if request.path.endswith(".paths"):
            return Reply(200, {}, "".join(f"{n}.jsonl\n" for n in range(count)).encode())
        rows = 1 + int(request.path.strip("/.jsonl")) % 3
        return Reply(200, {}, (json.dumps({"text": "Some words."}) + "\n").encode() * rows)

    return answer


def test_a_long_listing_is_planned_without_a_request_for_each_file():
    with serving(throttling(20_000, asked := [])) as url:
        units = list(plan_units(find_inputs([f"{url}/all.paths"])))
    assert sum(map(len, units)) == 20_000 and len(asked) < 30


def test_files_of_unknown_size_are_read_whole_despite_throttling(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.inputs.files.MAX_ASKED", 20)
    recipe = load_recipe("default", only=["pii"])
    with serving(throttling(90, asked := [])) as url:
        manifest = curate([f"{url}/all.paths"], tmp_path / "out", recipe, Runner(workers=1))
    assert manifest["counts"]["kept"] == 180 and len(asked) < 150
