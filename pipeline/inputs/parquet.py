"""Parquet files."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmill.storage import is_failed_access
from pipeline.inputs.record import Record, Slice
from pipeline.inputs.tabular import key_of
from transforms.stage import Removal


def read_parquet(
    file: IO[bytes],
    part: Slice,
    record: Callable[[int, dict[str, Any]], Record],
    unread: tuple[str, ...] = (),
) -> Iterator[Record]:
    """A slice is its share of the rows, and a record's offset is its row number."""
    try:
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
    except (pa.ArrowException, OSError) as error:
        if is_failed_access(error):
            raise
        if part.start == 0:
            yield Record(0, Removal("damaged", str(error)))
        return
    names = parquet.schema_arrow.names
    wanted = [name for name in names if name not in {key_of(names, other) for other in unread}]
    first, last = (parquet.metadata.num_rows * edge // part.size for edge in part[:2])
    end = 0
    for group in range(parquet.num_row_groups):
        at, end = end, end + parquet.metadata.row_group(group).num_rows
        if end <= first or at >= last:
            continue
        try:
            for batch in parquet.iter_batches(256, [group], wanted):
                skipped = min(max(first - at, 0), len(batch))
                rows = _python_rows(batch.slice(skipped, max(last - at - skipped, 0)))
                for number, row in enumerate(rows, start=at + skipped):
                    yield record(number, row)
                if (at := at + len(batch)) >= last:
                    break
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            if is_failed_access(error):
                raise
            for number in range(max(at, first), min(end, last)):
                yield Record(number, Removal("damaged", f"row group {group}: {error}"))


def _python_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    for index, field in enumerate(batch.schema):
        if (plain := _plain_type(field.type)) != field.type:
            batch = batch.set_column(index, field.name, batch[index].cast(plain))
    return batch.to_pylist(maps_as_pydicts="lossy")


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """Times come as text, since Python's hold no nanoseconds and no year past 9999."""
    if pa.types.is_temporal(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain_type(kind.key_type), _plain_type(kind.item_type))
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if is_list and (item := _plain_type(kind.value_type)) != kind.value_type:
        return pa.large_list(item)
    return kind
