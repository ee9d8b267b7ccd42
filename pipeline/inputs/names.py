"""The names under which input files appear in a corpus, which is meant for upload."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from crawlmill import storage
from pipeline.inputs.record import InputFile

_OF_MANY = ("warc", "arc", "wacz", "jsonl", "parquet")


def name_below(folder: str, path: str) -> str:
    """A local file's path below the folder that was named for it. A remote one has its URL."""
    if not storage.is_local(path):
        return path
    name = path.removeprefix(f"{folder}/") if path.startswith(f"{folder}/") else path
    name = name.rpartition("/")[2] if name.startswith("/") else name
    return name.encode(errors="replace").decode()


def public_names(files: Sequence[InputFile]) -> Iterator[str]:
    """A file of many records goes by its last name if that is enough, however it was named."""
    lasts = [file.name.rpartition("/")[2] for file in files]
    counts = Counter(lasts)
    return distinct(
        last
        if counts[last] == 1 and file.format in _OF_MANY and storage.is_local(file.path)
        else file.name
        for file, last in zip(files, lasts, strict=True)
    )


def distinct(names: Iterable[str]) -> Iterator[str]:
    """The second `a.warc` becomes `a.warc#2`."""
    seen: Counter[str] = Counter()
    for name in names:
        own = name
        while seen[own]:
            seen[name] += 1
            own = f"{name}#{seen[name]}"
        seen[own] += 1
        yield own
