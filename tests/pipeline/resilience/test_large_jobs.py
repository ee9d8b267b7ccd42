"""The ways that only a large job takes, forced on a small one."""

import random
from itertools import chain

from crawlmill import storage
from pipeline import curate as curating
from pipeline.engine import post
from pipeline.engine.inline import run_inline
from pipeline.output.manifest import require_manifest
from pipeline.phases import phases, tally
from pipeline.recipe_files import load_recipe
from tests.support.jobs import finish, rows
from transforms.corpus.shuffle import Chunk


def test_relays_change_no_row(units, undisturbed, tmp_path):
    assert "minhash: 11 of 11" in finish(units, "--out", tmp_path, "--set", "output.partitions=11")
    assert rows(tmp_path) == undisturbed


def test_parcels_are_bounded_and_arrive_in_any_order():
    rng = random.Random(0)
    sent = [[Chunk(0, f"c{n}", rng.randbytes(n * 90_000)) for n in range(4)] for _ in range(3)]
    messages = [m for sender, own in enumerate(sent) for _, m in post.parcels(sender, own)]
    assert max(len(parcel.data) for parcel in messages) == post.PARCEL_BYTES
    rng.shuffle(messages)
    assert list(post.delivered(0, messages)) == list(chain(*sent))


def test_planners_read_a_file_a_block_and_no_marker(units, undisturbed, tmp_path, monkeypatch):
    read, by_planners = [], []

    def run(job, *_):
        for one in chain(*phases(job).values()):
            read.clear()
            messages = list(one.plan())
            by_planners.extend(read)
            run_inline(one._replace(plan=messages.copy))
        return require_manifest(job.out)

    monkeypatch.setattr(tally, "BLOCK_MARKERS", 3)
    monkeypatch.setattr(curating, "_run", run)
    monkeypatch.setattr(storage, "read_json", lambda p, f=storage.read_json: read.append(p) or f(p))
    manifest = curating.curate([units], tmp_path, load_recipe("default", ["output.partitions=2"]))

    sums = ("tally", "blocks", "moved")
    assert len({path for path in by_planners if path.split("/")[-2] in sums}) > 6
    others = {path.split("/")[-1] for path in by_planners if path.split("/")[-2] not in sums}
    assert others <= {"job.json", "parts.json", "extract.json", "manifest.json"}

    def by_folder(tables, folder):
        return [row for path, own in tables.items() if path.startswith(folder) for row in own]

    assert len(manifest["ledger"]) == 2
    for folder in ("data/", "removed/", "keys/"):
        assert by_folder(rows(tmp_path), folder) == by_folder(undisturbed, folder)
