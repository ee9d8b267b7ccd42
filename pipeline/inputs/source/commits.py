"""A repository's commits. Each is a record of its message and its diff."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from pipeline.inputs.record import InputFile, Record, Slice, too_large
from pipeline.inputs.source import kinds
from pipeline.inputs.source.git import git, start
from transforms.stage import Removal

COMMIT_BYTES = 2**14
"""What a commit counts for when the work is shared out."""
_SHOW = [
    *("diff-tree", "--root", "--patch", "--always", "--find-renames", "--no-color", "--no-notes"),
    *("--no-ext-diff", "--no-textconv", "--encoding=UTF-8", "--format=%cI%n%B%x00"),
]
_FILE_DIFF = re.compile(r"^(?=diff --git )", re.MULTILINE)
_NEW_PATH = re.compile(r'diff --git .* "?b/(.*?)"?\n')
_OBJECT_NAMES = re.compile(r"^index [0-9a-f]+\.\.[0-9a-f]+.*\n", re.MULTILINE)
_PERSON = re.compile(r"^[\w-]+-by: .*\n?", re.MULTILINE | re.IGNORECASE)


def history(root: str, about: Mapping[str, str]) -> Iterator[InputFile]:
    """It stands for the commits up to today's last, whatever is added while the job runs."""
    if last := git(root, "rev-list", "--ignore-missing", "-1", "HEAD", "--").strip():
        count = int(git(root, "rev-list", "--count", "--no-merges", last, "--"))
        name = f"{about['repository']}/.git"
        yield InputFile(f"{root}/.git", count * COMMIT_BYTES, last, name, "commits", about)


def read_commits(file: InputFile, part: Slice, max_bytes: int) -> Iterator[Record]:
    """A slice is its share of the commits, and an offset counts them from the first."""
    root = file.path.removesuffix("/.git")
    commits = git(root, "rev-list", "--no-merges", "--reverse", file.version, "--").split()
    for number in range(*(len(commits) * edge // part.size for edge in part[:2])):
        record = Record(number, Removal("no_text"), known={"domain": "code"})
        record.fields = {**file.about, "commit": commits[number]}
        with start(root, *_SHOW, commits[number]) as process:
            assert process.stdout
            if len(output := process.stdout.read(max_bytes + 1)) > max_bytes:
                process.kill()
                record.payload = too_large(f"at least {len(output)}", max_bytes)
            elif process.wait():
                record.payload = Removal("damaged", f"git cannot show {commits[number]}")
            else:
                _fill(record, output.decode(errors="replace"))
        yield record


def _fill(record: Record, output: str) -> None:
    """The changes to files that a tree would not give are left out."""
    record.date, _, rest = output.partition("\n")
    message, _, patch = rest.partition("\0")
    diffs: dict[str, str] = {}
    for diff in _FILE_DIFF.split(patch)[1:]:
        path = match[1] if (match := _NEW_PATH.match(diff)) else ""
        added = "\n".join(line[1:] for line in diff[:4096].splitlines() if line.startswith("+"))
        if "\n@@ " not in diff or "/." in f"/{path}":
            continue
        if removal := kinds.by_path(path) or kinds.by_text(added):
            record.payload = removal
        else:
            diffs[path] = _OBJECT_NAMES.sub("", diff)
    if diffs:
        record.payload = f"{_PERSON.sub('', message).strip()}\n\n{''.join(diffs.values())}"
        [(language, _)] = Counter(map(kinds.language_of, diffs)).most_common(1)
        record.fields["programming_language"] = language
