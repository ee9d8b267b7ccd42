import json
import re
import shutil
import subprocess
import sys

import pytest

from pipeline.cli.main import main


@pytest.fixture
def crawlmill(monkeypatch, capfd):
    def crawlmill(*arguments):
        monkeypatch.setattr(sys, "argv", ["crawlmill", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capfd.readouterr()

    return crawlmill


def test_the_summary_shows_what_went_wrong(crawlmill, sample_crawl, tmp_path, write_jsonl):
    (tmp_path / "cut.warc.gz").write_bytes((sample_crawl / "sample-0.warc.gz").read_bytes()[:5000])
    write_jsonl(tmp_path / "dates.jsonl", [{"text": "Some words", "date": "01/02/2024"}])
    (tmp_path / "notes\x1b[2J.txt").touch()
    status, out, _ = crawlmill("curate", tmp_path, "--out", tmp_path / "out", "--workers", 1)
    assert status == 0
    for expected in ("cut_off 1", "cut-off input: 1", "ambiguous dates", r"notes\x1b[2J.txt"):
        assert expected in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["nothing/*.warc"], "matches no input file"),
        (["--set", "minhash.band=3"], "did you mean 'bands'"),
        (["--set", "language.model=missing.bin"], "missing.bin"),
        (["--set", "language.keep=en,xx"], "does not know xx"),
        (["--only", "dedup"], "no stage 'dedup'"),
        (["--workers", "0"], "at least 1"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(crawlmill, sample_crawl, tmp_path, options, message):
    status, out, err = crawlmill("curate", sample_crawl, "--out", tmp_path / "out", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["curate --out out", "extract"])
def test_a_stage_of_ones_own_may_use_pandas(sample_crawl, tmp_path, command):
    """Without one, Arrow is told that there is no pandas, and would take this NaN for a value."""
    (tmp_path / "frames.py").write_text(
        "import pandas, pyarrow\n"
        "from transforms.stage import Removal, Screen\n"
        "class Frames(Screen):\n"
        "    def screen(self, url):\n"
        "        return Removal(f'nulls_{pyarrow.array(pandas.Series([0.5, None])).null_count}')\n"
    )
    command = [sys.executable, "-m", "pipeline", *command.split(), sample_crawl]
    command += ["--set", "frames.class=frames:Frames"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "nulls_1" in done.stderr


def test_extract(crawlmill, tmp_path):
    (tmp_path / "a.html").write_bytes(
        "<meta charset=koi8-r><meta name=robots content=noai><p>Привет, &#27;мир".encode("koi8-r")
    )
    (tmp_path / "b.html").write_text("<html></html>")
    status, out, err = crawlmill("extract", tmp_path, "--jsonl")
    assert (status, json.loads(out)) == (
        0,
        {"url": "file:///a.html", "text": "Привет, мир"},
    )
    assert "b.html: no_text" in err


def test_explain_a_survivor_and_its_copy(crawlmill, sample_corpus, rows_of):
    copies = [row for row in rows_of(sample_corpus, "removed") if row["stage"] == "minhash"]
    kept = {row["id"]: row for row in rows_of(sample_corpus)}
    copy = next(row for row in copies if "nature" in kept[row["duplicate_of"]]["url"])
    survivor = kept[copy["duplicate_of"]]
    _, out, _ = crawlmill("explain", sample_corpus, copy["id"])
    assert "REMOVED: near_duplicate" in out
    assert f"duplicate of  {survivor['url']}" in out
    _, out, _ = crawlmill(
        "explain", sample_corpus, survivor["url"].replace("nature", "NATURE") + "#top"
    )
    for expected in ("(at least 50)", f"duplicated by {copy['url']}", "data/en/part-00000.parquet"):
        assert expected in out
    assert crawlmill("explain", sample_corpus, "https://nowhere.example/")[0] == 2


def test_explain_names_the_lines_that_were_cut(crawlmill, sample_corpus):
    _, out, _ = crawlmill("explain", sample_corpus, "https://junk.example/log-0")
    assert len(re.findall("cut: .*could not reach the upstream server", out)) == 40


def test_explain_shows_a_removed_text_unless_it_is_personal(crawlmill, tmp_path, write_jsonl):
    people = "\n".join(f"Zebedee Quill{n}, clerk: q{n}@gmail.com" for n in range(9))
    rows = [
        {"id": "short", "text": "Write to ann@gmail.com about the ferry"},
        {"id": "listed", "url": "http://a.xxx/", "text": "Write to ann@gmail.com about the ferry"},
        {"id": "people", "text": people},
        {"id": "listed people", "url": "http://b.xxx/", "text": people},
    ]
    source, out = write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "out"
    crawlmill("curate", source, "--out", out, "--workers", 1)
    for options in ([], ["--input", source]):
        told = [crawlmill("explain", out, row["id"], *options)[1] for row in rows]
        assert ["| Write to [EMAIL] about the ferry" in text for text in told[:2]] == [True, True]
        assert all("personal data" in text and "Zebedee" not in text for text in told[2:])
        shutil.rmtree(out / "work", ignore_errors=True)
    assert "say where in.jsonl is with --input" in crawlmill("explain", out, "short")[1]


def test_a_missing_or_damaged_shard_gets_a_message(crawlmill, sample_corpus, rows_of, tmp_path):
    corpus = shutil.copytree(sample_corpus, tmp_path / "copy")
    id = next(row["id"] for row in rows_of(corpus) if row["language"] == "de")
    (shard := corpus / "data/de/part-00000.parquet").unlink()
    for message in ("part-00000.parquet: No such file", "run: crawlmill verify"):
        for command in (["explain", corpus, id], ["takedown", corpus, "--id", id]):
            status, _, err = crawlmill(*command)
            assert (status, message in err) == (2, True)
        shard.write_text("damaged")


def test_verify(crawlmill, sample_corpus, tmp_path):
    assert crawlmill("verify", sample_corpus)[0] == 0
    data = shutil.copytree(sample_corpus, tmp_path / "copy") / "data"
    (data / "de/part-00000.parquet").rename(data / "de/part-00007.parquet")
    with (data / "en/part-00000.parquet").open("r+b") as file:
        file.write(b"X")
    status, out, _ = crawlmill("verify", tmp_path / "copy")
    assert (status, out.splitlines()) == (
        1,
        [
            "data/de/part-00000.parquet: missing",
            "data/en/part-00000.parquet: its SHA-256 differs",
            "data/de/part-00007.parquet: not in the manifest",
        ],
    )


def test_report_compares_two_outputs(crawlmill, sample_crawl, sample_corpus, tmp_path):
    options = ["--reuse", sample_corpus, "--set", "minhash.enabled=false"]
    _, _, err = crawlmill("curate", sample_crawl, "--out", tmp_path, *options)
    assert "Reusing the finished work of: extract\n" in err
    assert crawlmill("report", tmp_path, "--compare", sample_corpus)[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "<td>minhash.enabled</td><td>False</td><td>True</td>" in page
    assert '<td>minhash.near_duplicate</td><td class="n">0</td><td class="n">12</td>' in page
