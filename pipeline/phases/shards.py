"""Phase four, third pass: packs the parts' row groups into shards of the target size."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby

import pyarrow as pa

from crawlmill import storage
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.manifest import file_entry
from pipeline.output.report.sample import TOP, site_counts
from pipeline.output.tables import REMOVED, SHARD_LEVEL, parquet_file, parquet_writer
from pipeline.phases import layout, write
from pipeline.phases.layout import Shard
from pipeline.phases.tally import summed


def passes(job: Job) -> list[Pass]:
    return [Pass("shards", partial(plan, job), [partial(write_shard, job)])]


def staged(job: Job, path: str = "") -> str:
    """Where a shard waits until all are ready."""
    return f"{job.folder('write')}/shards/{path}".rstrip("/")


def plan(job: Job) -> Iterator[Message]:
    """The longest come first, so that the workers finish at about the same time."""
    done, summaries = set(storage.walk(staged(job))), layout.summaries(job)
    sites = list(summed(summaries)["sample"]["sites"])[: 4 * TOP]
    for number, shard in sorted(enumerate(layout.shards(summaries)), key=lambda s: -s[1].rows):
        if not {staged(job, shard.path), f"{staged(job, shard.path)}.json"} <= done:
            yield number, (shard, sites)


def write_shard(job: Job, _: int, messages: list[tuple[Shard, list[str]]]) -> list[Message]:
    """It also counts exactly the sites that the sample found to be the largest."""
    [(shard, sites)] = messages
    path, counters, rows = staged(job, shard.path), Counters(), Counter[int]()
    is_data = shard.path.startswith("data/")
    with counters.timing("write"):
        tables = _row_groups(job, shard, rows)
        first = next(tables, REMOVED.empty_table())
        with parquet_writer(path, first.schema, SHARD_LEVEL) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
                if is_data:
                    counts = site_counts(table["url"])
                    counters.merge(
                        {site: counts[site] for site in sites if site in counts}, "sites"
                    )
    language = {"language": shard.path.split("/")[1]} if is_data else {}
    entry = file_entry(staged(job), shard.path, rows.total()) | language
    marker = {"entry": entry, "parts": list(rows.items()), "counters": counters.counts}
    storage.write_json(f"{path}.json", marker)
    return []


def _row_groups(job: Job, shard: Shard, rows: Counter[int]) -> Iterator[pa.Table]:
    """It counts each part's rows in `rows`."""
    held: list[pa.Table] = []
    size = 0
    for (part, file), sources in groupby(layout.sources(job, shard), key=lambda source: source[:2]):
        with parquet_file(f"{write.stem(job, part)}-{file}.parquet") as parquet:
            for source in sources:
                held.append(parquet.read_row_group(source.row_group, use_threads=False))
                rows[part] += len(held[-1])
                if (size := size + held[-1].nbytes) >= write.ROW_GROUP_BYTES:
                    yield pa.concat_tables(held)
                    held, size = [], 0
    if held:
        yield pa.concat_tables(held)
