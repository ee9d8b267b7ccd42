"""The corpus stages' verdicts on the documents of one part."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.job import Job
from pipeline.output.tables import parquet_file, read_table
from pipeline.phases import dedup
from pipeline.phases.corpus import corpus_of
from pipeline.phases.recorder import Recorder
from transforms.document import Document
from transforms.stage import Removal, contained

Rows = dict[int, dict[str, Any]]


class Verdicts:
    def __init__(self, job: Job, part: int) -> None:
        self.rejected: list[int] = []
        """The refs of documents that went for a cause which `--against` cannot find again."""
        corpus = corpus_of(job)
        first, end = corpus.part_refs[part : part + 2].tolist()
        paths = {
            name: f"{dedup.stem(job, name, corpus.home_of(part))}.parquet"
            for name in dedup.steps_by_pass(job)
        }
        self._stages = job.recipe.corpus_stages()
        self._rows = {name: _between(paths[name], first, end) for name in self._stages}
        self._beaten: Rows = {}
        if path := paths.get(dedup.WINNERS):
            named = (row.get("winner_ref") for own in self._rows.values() for row in own.values())
            table = read_table(path)
            self._beaten = _by_ref(
                table.filter(pc.is_in(table["ref"], pa.array(named, pa.int64())))
            )

    def applied(
        self, documents: list[Document], ref_of: dict[int, int], recorder: Recorder
    ) -> list[Document]:
        """The documents that stay. `ref_of` goes by their `id()`."""
        for name, stage in self._stages.items():
            documents = recorder.run(name, stage, partial(self._apply, name, ref_of), documents)
        return documents

    def _apply(
        self, name: str, ref_of: dict[int, int], documents: Sequence[Document]
    ) -> Iterator[Removal | None]:
        for document in documents:
            ref = ref_of[id(document)]
            verdict = self._rows[name].get(ref)
            if not (
                verdict and (removal := contained(self._stages[name].apply, document, verdict))
            ):
                yield None
                continue
            last = self._beaten.get(verdict.get("winner_ref", -1))
            if not self._stages[last["stage"] if last else name].lasting_keys:
                self.rejected.append(ref)
            yield removal._replace(duplicate_of=last["winner"]) if last else removal


def _between(path: str, first: int, end: int) -> Rows:
    """The file is sorted by `ref`."""
    with parquet_file(path) as parquet:
        at = parquet.schema.names.index("ref")
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        refs = [
            (n, group.column(at).statistics) for n, group in enumerate(groups) if group.num_rows
        ]
        chosen = [number for number, own in refs if own.min < end and own.max >= first]
        table = parquet.read_row_groups(chosen, use_threads=False)
    start, stop = table["ref"].to_numpy().searchsorted([first, end])
    return _by_ref(table[start:stop])


def _by_ref(table: pa.Table) -> Rows:
    return {row["ref"]: row for row in table.to_pylist()}
