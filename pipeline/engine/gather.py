"""Grouping by key on Flink, where a key's values may be a hundred megabytes.

Flink's `GroupByKey` joins them into one record, which must fit its sorter and several times its
heap. For a `DoFn` with state, it sorts by key all the same, but hands the values over one by one.
"""

import uuid
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.transforms import userstate

_HELD: dict[str, list[Any]] = {}
"""By a name in the key's state. The values themselves would weigh on Java's heap there."""


def is_on_flink(pipeline: beam.Pipeline) -> bool:
    return type(pipeline.runner).__name__ in ("FlinkRunner", "PortableRunner")


class GatherFn(beam.DoFn):
    """Gives what `GroupByKey` does, where one process gets all of a key. Elsewhere it fails."""

    TALLY = userstate.ReadModifyWriteStateSpec("tally", beam.coders.FastPrimitivesCoder())
    END = userstate.TimerSpec("end", beam.TimeDomain.WATERMARK)

    def process(
        self,
        element: Any,
        window: Any = beam.DoFn.WindowParam,
        tally: Any = beam.DoFn.StateParam(TALLY),  # noqa: B008 - as Beam asks for them
        end: Any = beam.DoFn.TimerParam(END),  # noqa: B008
    ) -> None:
        name, count = tally.read() or (uuid.uuid4().hex, 0)
        _HELD.setdefault(name, []).append(element[1])
        tally.write((name, count + 1))
        if not count:
            end.set(window.max_timestamp())

    @userstate.on_timer(END)
    def _hand_on(
        self,
        key: Any = beam.DoFn.KeyParam,
        tally: Any = beam.DoFn.StateParam(TALLY),  # noqa: B008
    ) -> Iterator[Any]:
        name, count = tally.read()
        if len(values := _HELD.pop(name, [])) != count:
            raise RuntimeError("the runner dealt one key's values to several processes")
        yield key, values
