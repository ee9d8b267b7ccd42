import json
import random

from pipeline.output.report.charts import histogram
from pipeline.output.report.findings import findings
from pipeline.output.report.sample import SAMPLED_UNITS, Sample, is_sampled
from pipeline.phases.recorder import Recorder
from transforms.document import Document, Text
from transforms.stage import Filter, Measure
from transforms.text.content import Content


class AtLeast500(Filter):
    def measure(self, document):
        yield Measure("small", int(document.text), minimum=500)


def sampled(numbers, units):
    merged = Sample()
    for unit in range(units):
        recorder = Recorder(sample := Sample())
        documents = [Document(str(n), Text(Content(str(n)))) for n in numbers[unit::units]]
        sample.add_kept(recorder.filter({"size": AtLeast500()}, documents))
        sample.add_trace(recorder.take_trace())
        merged.merge(json.loads(json.dumps(recorder.results()))["sample"])
    return merged.as_json()


def test_examples_are_nearest_the_threshold_however_the_work_is_split():
    numbers = random.Random(0).sample(range(2000), 2000)
    sample = sampled(numbers, units=7)
    assert sample == sampled(sorted(numbers), units=1)
    assert [int(e["text"]) for e in sample["lists"]["removed size.small"]] == [
        499,
        498,
        497,
        496,
        495,
    ]
    assert [int(e["text"]) for e in sample["lists"]["kept size.small"]] == [500, 501, 502, 503, 504]
    chart = histogram(sample["histograms"]["size.small"])
    [(line, label)] = chart.limits
    assert (chart.passed, chart.failed, label) == (1500, 500, "500")
    assert all(bar.left <= line for bar in chart.bars if bar.failed)
    assert all(bar.left + bar.width >= line for bar in chart.bars if bar.passed)


def test_its_size_does_not_follow_the_corpus():
    small, large = (len(json.dumps(sampled(range(n), units=2))) for n in (2000, 20_000))
    assert large < 1.5 * small
    assert sum(is_sampled(n, 100_000) for n in range(100_000)) <= SAMPLED_UNITS


def test_the_random_sample_is_of_all_that_was_kept():
    drawn = [int(e["text"]) for e in sampled(range(2000), units=3)["lists"]["random"]]
    assert len(drawn) == 60
    assert 500 <= min(drawn) < 700 < 1800 < max(drawn)


def test_languages_that_no_model_judged_are_named():
    counts = {"read": 9, "kept": 9, "stages": {"read": {}}, "unreadable_dates": {}, "languages": {}}
    summary = {"removed_by_language": {}, "sites": {}, "unjudged": {"yo": 2, "zu": 7}}

    def found(enabled):
        recipe = {"quality": {"enabled": enabled}, "junk": {"enabled": False}}
        return list(findings({"counts": counts, "skipped": [], "recipe": recipe}, summary))

    assert found(True)[0].endswith("zu (7), yo (2).")
    assert found(False) == []


def test_a_rule_that_takes_most_of_a_language_is_pointed_out():
    counts = {"read": 200, "kept": 110, "stages": {"read": {}}, "unreadable_dates": {}}
    manifest = {"counts": counts | {"languages": {"en": 100, "th": 10}}, "skipped": []}
    removed = {"th": {"heuristics.too_few_words": 30}, "en": {"minhash.near_duplicate": 500}}
    [finding] = findings(manifest, {"removed_by_language": removed, "sites": {}})
    assert "heuristics.too_few_words removed 75% of the language th" in finding
