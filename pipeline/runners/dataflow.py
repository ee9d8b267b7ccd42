"""Google Cloud Dataflow."""

import importlib.util
import re
import sysconfig
import tempfile
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from crawlmill import storage
from crawlmill.errors import JobFailed, UserError
from crawlmill.storage.names import public_name, with_secrets
from pipeline.runners.base import Backend, Build, Watch, import_beam, quietly
from pipeline.runners.wheel import WORKER_PLATFORM, write_wheel

POLL_SECONDS = 5
MACHINE_TYPE = "e2-standard-4"
"""It has 4 GB a core, for Beam, a worker process and a partition."""
CONSOLE = "https://console.cloud.google.com/dataflow/jobs/{region}/{id}?project={project}"

_BUCKET_PATH = (r"gs://[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]/.*", "gs://BUCKET/FOLDER")
_FORMS = {
    "project": (r"([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]", "a project's ID, not its number"),
    "region": (r"[a-z]+(-[a-z]+)+\d+", "a region such as us-central1, not a zone"),
    "temp_location": _BUCKET_PATH,
    "staging_location": _BUCKET_PATH,
    "job_name": (r"[a-z]([-a-z0-9]{0,1022}[a-z0-9])?", "lower-case letters, digits and hyphens"),
}
_REQUIRED = ("project", "region", "temp_location")


class Dataflow(Backend):
    def __init__(self, workers: int | None, flags: Sequence[str]) -> None:
        super().__init__(workers, flags)
        self._settings = settings = self.options().get_all_options()
        if missing := [f"--{name}" for name in _REQUIRED if not settings[name]]:
            raise UserError(f"--runner dataflow needs these after the `--`: {', '.join(missing)}")
        for name, (pattern, form) in _FORMS.items():
            if settings[name] and not re.fullmatch(pattern, settings[name]):
                raise UserError(f"--{name} must be {form}: {settings[name]}")
        if not settings["sdk_container_image"] and sysconfig.get_platform() != WORKER_PLATFORM:
            raise UserError(
                f"crawlmill is compiled for {sysconfig.get_platform()} here, and Dataflow's "
                f"workers are {WORKER_PLATFORM}; name an image with --sdk_container_image"
            )
        if not _is_installed("google.cloud.dataflow"):
            raise UserError("--runner dataflow needs, in crawlmill's folder: pip install '.[gcp]'")
        self.waits = not settings["template_location"]
        for folder in filter(None, (settings["temp_location"], settings["staging_location"])):
            try:
                storage.is_folder(storage.absolute(folder))
            except OSError as error:
                raise UserError(f"cannot use {storage.explain(error)}") from None

    def check_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            if storage.is_local(path):
                raise UserError(f"Dataflow's workers cannot reach {path}; put it on gs://")
        self._refuse_secrets(with_secrets(path) for path in paths if path.startswith("http"))

    def _refuse_secrets(self, urls: Iterable[str]) -> None:
        for url in urls:
            if (name := public_name(url)) != url:
                raise UserError(f"Dataflow would keep the password or query of {name} with the job")

    def run(self, build: Build, watch: Watch) -> None:
        if watch.run:
            self._refuse_secrets(name for name in watch.run.models if not storage.is_local(name))
        with tempfile.TemporaryDirectory(prefix="crawlmill-") as folder, quietly():
            result = self._submit(build, Path(folder), watch.run.packages if watch.run else ())
        if not self.waits:
            return
        link = CONSOLE.format(id=result.job_id(), **self._settings)
        watch.progress.say(f"Dataflow job {result.job_id()}: {link}")
        try:
            while (state := result.state) and not result.is_in_terminal_state():
                watch.poll()  # the service gives a failed unit four tries
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            watch.progress.say("Cancelling the Dataflow job")
            result.cancel()
            raise
        failure = watch.poll(now=True)
        if state != "DONE":
            raise JobFailed(f"{failure or f'the Dataflow job is {state.lower()}'}; see {link}")

    def _submit(self, build: Build, folder: Path, packages: Sequence[str]) -> Any:
        beam, image = import_beam(), self._settings["sdk_container_image"]
        from google.api_core.exceptions import GoogleAPICallError

        options = self.options(
            job_name=f"crawlmill-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}",
            staging_location=self._settings["temp_location"],
            num_workers=self.workers,
            max_num_workers=self.workers,
            # Autoscaling goes by the bytes of elements, and a unit of an hour is a few of those.
            autoscaling_algorithm="NONE" if self.workers else None,
            machine_type=MACHINE_TYPE,
            number_of_worker_harness_threads=1,  # there is one such harness for each core
            sdk_location="container" if image else None,
            extra_package=None if image else write_wheel(folder, packages),
        )
        try:
            pipeline = beam.Pipeline("DataflowRunner", options)
        except ValueError as error:
            raise UserError(" ".join(str(error).split())) from None
        build(pipeline)
        try:
            return pipeline.run()
        except GoogleAPICallError as error:
            raise JobFailed(f"Dataflow refused the job: {error.message}") from None


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False
