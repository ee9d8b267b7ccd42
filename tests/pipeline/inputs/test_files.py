from itertools import pairwise

import pytest

from crawlmill.errors import UserError
from pipeline.inputs.files import UNIT_BYTES, check_columns, find_inputs, plan_units, records_of
from pipeline.inputs.tabular import Columns


@pytest.fixture
def folder(tmp_path, monkeypatch):
    root = tmp_path / "crawl [2024]"
    for name in [
        "a.WARC.gz",
        "b/c.jsonl",
        "b/meta.json",
        "notes.txt",
        ".git/d.html",
        "out/e.parquet",
    ]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text('{"body": "words"}')
    monkeypatch.chdir(root)
    return root


def names(paths):
    return [path.rpartition("/")[2] for path in paths]


def test_a_folder_gives_its_known_files_and_lists_the_others(folder):
    found = find_inputs([str(folder)], out=str(folder / "out"))
    assert names(file.path for file in found.files) == ["a.WARC.gz", "c.jsonl"]
    assert names(found.skipped) == ["meta.json", "notes.txt"]


def test_a_file_counts_once_however_it_is_named(folder):
    (folder / "link.jsonl").symlink_to(folder / "b/c.jsonl")
    arguments = ["**/*.jsonl", "b", "./b/../b/c.jsonl"]
    assert names(file.path for file in find_inputs(arguments).files) == ["c.jsonl"]
    assert find_inputs(arguments) == find_inputs(arguments[::-1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("*.arc", "matches no input"),
        ("missing", "matches no input"),
        ("notes.txt", "unknown format"),
    ],
)
def test_each_input_must_match(folder, name, message):
    with pytest.raises(UserError, match=message):
        find_inputs(["a.WARC.gz", name])


def test_a_wrong_column_is_caught_before_the_job(folder):
    files = find_inputs(["b/c.jsonl"]).files
    check_columns(files, Columns(text="body"), 1000)
    with pytest.raises(UserError, match=r"in: body; name the column with --set read\.text"):
        check_columns(files, Columns(), 1000)


def test_large_files_are_sliced_and_small_ones_bundled(tmp_path):
    (tmp_path / "large.jsonl").write_bytes(b"\n" * 4 * UNIT_BYTES[0])
    for number in range(50):
        (tmp_path / f"small-{number}.html").write_text("<p>a")
    units = list(plan_units(find_inputs([str(tmp_path)])))
    assert [len(unit) for unit in units] == [1, 1, 1, 1, 50]
    edges = range(0, 5 * UNIT_BYTES[0], UNIT_BYTES[0])
    assert [unit[0].slice[:2] for unit in units[:4]] == list(pairwise(edges))


def test_the_last_of_many_units_is_cut_up(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.inputs.files.UNIT_BYTES", (400, 400))
    (tmp_path / "a.jsonl").write_text("".join(f'{{"text":"{n:08}"}}\n' for n in range(400)))
    pieces = [piece for [piece] in plan_units(find_inputs([str(tmp_path)]))]
    assert [piece.slice.end - piece.slice.start for piece in pieces] == [400] * 19 + [100] * 4
    records = (record for piece in pieces for record in records_of(piece, Columns(), 1000))
    assert [int(record.payload) for record in records] == list(range(400))


def test_public_names_are_distinct_and_say_nothing_of_the_folder(folder):
    (folder / "c.jsonl").write_text("")
    assert [file.name for file in find_inputs([str(folder)]).files][:3] == [
        *("a.WARC.gz", "b/c.jsonl", "c.jsonl")
    ]
    assert [file.name for file in find_inputs(["**/c.jsonl"]).files] == ["b/c.jsonl", "c.jsonl"]
    assert [f.name for f in find_inputs(["c.jsonl", "b/c.jsonl"]).files] == ["c.jsonl", "c.jsonl#2"]


def test_a_job_that_has_not_finished_is_no_input(folder):
    (folder / "out/work").mkdir()
    (folder / "out/work/job.json").write_text("{}")
    with pytest.raises(UserError, match="has not finished"):
        find_inputs([str(folder)])
