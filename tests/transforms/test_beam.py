import apache_beam as beam
from apache_beam.testing.util import assert_that, equal_to

from transforms.beam import ApplyFilter
from transforms.heuristics import Heuristics
from transforms.pii import Pii


def test_a_stage_that_is_off_does_nothing_and_one_that_is_on_edits(make_document):
    with beam.Pipeline("FnApiRunner") as pipeline:
        documents = pipeline | beam.Create([make_document("Ask ann@gmail.com")])
        judged = documents | "Off" >> ApplyFilter(Heuristics(enabled=False))
        texts = (judged.kept | "On" >> ApplyFilter(Pii())).kept | beam.Map(lambda d: d.text)
        assert_that(texts | beam.Map(lambda text: "gmail" in text), equal_to([False]))
