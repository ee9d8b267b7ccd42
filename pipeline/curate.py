"""Running a recipe: the checks before the job, the job, and tidying up after it."""

import errno
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from crawlmill import storage
from crawlmill.errors import JobFailed, UserError
from pipeline.engine.attempt import Attempt
from pipeline.engine.earlier import earlier_corpora, finished_phases, inherited_takedowns, reusing
from pipeline.engine.job import PHASES, Job, job_path
from pipeline.estimate import Estimate, estimate
from pipeline.inputs.corpus import with_their_columns
from pipeline.inputs.files import Inputs, check_columns, find_inputs
from pipeline.output.manifest import Manifest, listed_files, read_manifest, require_manifest
from pipeline.recipe import Recipe
from pipeline.runners import Runner
from pipeline.takedown.record import record_path

_log = logging.getLogger(__name__)


def curate(
    inputs: Sequence[str],
    out: str,
    recipe: Recipe | None = None,
    runner: Runner | None = None,
    *,
    against: Sequence[str] = (),
    reuse: str | None = None,
    first: int | None = None,
) -> Manifest:
    """Curates files, folders, globs and listings into the folder `out`, and returns its manifest.

    Work that an earlier call committed there is not done again, nor is work that is complete in the
    output `reuse`. Documents that the corpora in `against` hold are removed. `first` takes only so
    many files of each input.
    """
    runner = runner or Runner()
    if not runner.backend.waits:
        raise UserError("--template_location is for the Flex Template, whose guide is in deploy/")
    manifest = submit(inputs, out, recipe or Recipe(), runner, against, reuse, first)
    assert manifest is not None
    if not manifest["counts"]["kept"]:
        _log.warning("warning: the corpus is empty: %s", _why_empty(manifest["counts"]))
    return manifest


def _why_empty(counts: dict[str, Any]) -> str:
    stages = counts["stages"].items()
    removals = [(n, stage, why) for stage, reasons in stages for why, n in reasons.items()]
    if not removals:
        return "the input holds no documents"
    count, stage, reason = max(removals)
    return f"{stage} removed {count:,} of {counts['read']:,} documents as {reason}"


def submit(
    inputs: Sequence[str],
    out: str,
    recipe: Recipe,
    runner: Runner,
    against: Sequence[str] = (),
    reuse: str | None = None,
    first: int | None = None,
) -> Manifest | None:
    """The same as `curate`, for a runner that may not wait for the job. Then it returns None."""
    job, found = _planned(inputs, out, recipe, runner, against, reuse, first)
    out = job.out
    with _failing_as(UserError), storage.locked(out):
        manifest = read_manifest(out)
        _check_folder(out, manifest, found)
        if manifest and runner.backend.waits and _is_complete(job, manifest):
            runner.say(f"{out} is up to date with this input and recipe")
            return manifest
        storage.remove_drafts(out)
        storage.write_json(job_path(out), found.as_json())
        if taken_down := inherited_takedowns(out, job.against, reuse):
            storage.write_json(record_path(out), taken_down.as_json(), indent=1)
        job = reusing(job, reuse) if reuse else job
        if finished := finished_phases(job):
            runner.say(f"Reusing the finished work of: {', '.join(finished)}")
        with _failing_as(JobFailed):
            return _run(job, runner, finished)


def dry_run(
    inputs: Sequence[str], out: str, recipe: Recipe, runner: Runner, first: int | None = None
) -> Estimate:
    """Makes the checks that the job would, and estimates it from a sample. `out` is not touched."""
    job, found = _planned(inputs, out, recipe, runner, (), None, first)
    with _failing_as(UserError):
        _check_folder(job.out, read_manifest(job.out), found)
        return estimate(job, found)


def _planned(
    inputs: Sequence[str],
    out: str,
    recipe: Recipe,
    runner: Runner,
    against: Sequence[str],
    reuse: str | None,
    first: int | None,
) -> tuple[Job, Inputs]:
    out = storage.absolute(str(out))
    if storage.scheme_of(out) in ("http", "https"):
        raise UserError("--out must be a local path, s3:// or gs://")
    with _failing_as(UserError):
        if storage.is_file(out):
            raise UserError(f"{out} is a file, not a folder")
        runner.check([out, *(storage.absolute(str(f)) for f in [*against, reuse] if f)])
        found = find_inputs([str(name) for name in inputs], out, first, recipe.read)
        read = with_their_columns(recipe.read, found.files, recipe.columns())
        recipe = recipe.model_copy(update={"read": read})
        runner.check([file.path for file in found.files])
        check_columns(found.files, recipe.read, recipe.extract.max_bytes)
        earlier = earlier_corpora(against, out, recipe)
        taken_down = inherited_takedowns(out, earlier, reuse)
        return Job.create(found, out, recipe, earlier, taken_down), found


@contextmanager
def _failing_as(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        raise (JobFailed if is_full else kind)(storage.explain(error)) from None


def _run(job: Job, runner: Runner, finished: Sequence[str]) -> Manifest | None:
    run = Attempt.create(job, runner.backend.is_distributed)
    with (
        run.journal.kept(runner.name, run.phases),
        runner.scratch(f"{job.out}/work/scratch") as scratch,
    ):
        for name in (name for phase in finished for name in run.phases[phase]):
            run.journal.record_plan(name, ())
        runner.run(partial(_build, replace(job, scratch=scratch), run, finished), run)
    if not runner.backend.waits:
        return None
    _remove_stale_work(job)
    storage.remove_drafts(job.out)  # of workers that died, and whose units were run again
    return require_manifest(job.out)


def _build(job: Job, run: Attempt, finished: Sequence[str], pipeline: Any) -> None:
    from pipeline.engine.graph import Curate

    _ = pipeline | Curate(job, run, finished)


def _check_folder(out: str, manifest: Manifest | None, inputs: Inputs) -> None:
    """A job may use an empty folder, or one that was used for the same input files."""
    if record := storage.read_json(job_path(out)) if storage.exists(job_path(out)) else manifest:
        before = {file["path"] for file in record["inputs"]}
        # A manifest has the files' public names, unless it is of format 1.
        now = {file.name if file.name in before else file.path for file in inputs.files}
        if changed := sorted(before ^ now):
            verb = "included" if changed[0] in before else "did not include"
            raise UserError(
                f"{out} holds a job on other input files, which {verb} {changed[0]}; "
                "choose another --out"
            )
        return
    ours = (f"{out}/work/.job.json.", f"{out}/{storage.LOCK_NAME}")
    if other := next((file for file in storage.walk(out) if not file.startswith(ours)), None):
        raise UserError(f"{out} holds other files, such as {other}; choose a new or empty --out")


def _is_complete(job: Job, manifest: Manifest) -> bool:
    if manifest["fingerprint"] != job.fingerprint:
        return False
    sizes = {f"{job.out}/{entry['path']}": entry["bytes"] for entry in listed_files(manifest)}
    try:
        return all(file.size == sizes[file.path] for file in storage.describe_all(list(sizes)))
    except FileNotFoundError:
        return False


def _remove_stale_work(job: Job) -> None:
    current = set(map(job.folder, PHASES))
    for path in storage.children(f"{job.out}/work"):
        if re.search(r"/[a-z]+-[0-9a-f]{20}$", path) and path not in current:
            storage.remove(path)
