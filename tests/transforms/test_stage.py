import pytest

from transforms.stage import Filter, Measure, Removal, contained


class Inverse(Filter):
    def measure(self, document):
        yield Measure("too_small", 1 / float(document.text), minimum=0.25)


def test_one_failing_document_costs_only_itself(make_document):
    assert Inverse().check_batch([make_document(text) for text in "408"]) == [
        None,
        Removal("error", "ZeroDivisionError: float division by zero"),
        Removal("too_small", "0.125 < 0.25"),
    ]


def test_a_broken_machine_stops_the_job(make_document):
    class NeedsFile(Filter):
        def check(self, document):
            raise FileNotFoundError("words.txt")

    with pytest.raises(FileNotFoundError):
        NeedsFile().check_batch([make_document("text")])


def test_a_panic_of_a_rust_library_costs_one_document():
    def fail(error):
        raise error

    panic = type("PanicException", (BaseException,), {})("out of range")
    assert contained(fail, panic) == Removal("error", "PanicException: out of range")
    with pytest.raises(KeyboardInterrupt):
        contained(fail, KeyboardInterrupt())
