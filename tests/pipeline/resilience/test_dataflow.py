"""Dataflow's API is a stand-in here, which runs the graph that it is sent on the staged wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from classifiers.files import SHIPPED
from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.cli.status import status
from pipeline.curate import curate
from pipeline.engine.attempt import Attempt
from pipeline.engine.job import Job
from pipeline.inputs.files import Inputs
from pipeline.recipe import Recipe
from pipeline.runners import Runner
from tests.support.jobs import rows, start
from tests.support.servers import Reply, free_port, serving, wait_until

TEMPLATE = Path(__file__).resolve().parents[3] / "deploy" / "dataflow"
JOBS = "/v1b3/projects/my-project/locations/europe-west4/jobs"
WORKER = """
import sys
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
import pipeline
assert pipeline.__file__.endswith("site/pipeline/__init__.py")
graph = beam_runner_api_pb2.Pipeline.FromString(sys.stdin.buffer.read())
for environment in graph.components.environments.values():
    environment.urn, environment.payload = "beam:env:embedded_python:v1", b""
FnApiRunner().run_via_runner_api(graph, PipelineOptions([]))
"""


@pytest.fixture
def flags(gs, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")  # so Google is never asked
    place = ["--project=my-project", "--region=europe-west4", f"--temp_location={gs}/temp"]
    return [*place, "--no_auth", f"--dataflow_endpoint=http://localhost:{free_port()}"]


class Service:
    def __init__(self):
        self.jobs, self.state = [], "JOB_STATE_RUNNING"

    def __call__(self, request):
        match request.method, request.path.partition("?")[0].removeprefix(JOBS):
            case "POST", "":
                self.jobs.append(json.loads(request.body))
            case "GET", "/job-1":
                pass
            case _:
                return Reply(404, {}, b"{}")
        return Reply(200, {}, json.dumps({"id": "job-1", "currentState": self.state}).encode())


def read(path):
    with storage.open_read(path) as file:
        return file.read()


def upload(folder, target):
    for path in folder.iterdir():
        with storage.create(f"{target}/{path.name}") as file:
            file.write(path.read_bytes())
    return target


def check_request(job):
    """Against Dataflow's documented rules for a batch job on Runner v2."""
    assert re.fullmatch("[a-z]([-a-z0-9]{0,1022}[a-z0-9])?", job["name"])
    assert job["type"] in (1, "JOB_TYPE_BATCH") and len(json.dumps(job)) < 10**6
    environment = job["environment"]
    assert "use_runner_v2" in environment["experiments"]
    assert environment["tempStoragePrefix"].startswith("storage.googleapis.com/")
    [pool] = environment["workerPools"]
    [image] = pool["sdkHarnessContainerImages"]
    graph = read(environment["sdkPipelineOptions"]["options"]["pipelineUrl"])
    assert len(graph) < 10**6
    return pool, image["containerImage"], graph


def test_the_submitted_job_gives_the_local_rows(units, undisturbed, gs, flags, tmp_path):
    model = shutil.copy(SHIPPED / "language.ftz", tmp_path / "own.ftz")

    def work(job):
        pool, image, graph = check_request(job)
        assert "beam_python{}.{}_sdk".format(*sys.version_info) in image
        assert (pool["numWorkers"], pool["machineType"]) == (7, "e2-standard-4")
        assert pool["autoscalingSettings"]["algorithm"] in (1, "AUTOSCALING_ALGORITHM_NONE")
        [wheel] = (p["location"] for p in pool["packages"] if p["name"].endswith(".whl"))
        with storage.open_read(wheel.replace("storage.googleapis.com/", "gs://")) as file:
            zipfile.ZipFile(file).extractall(site := tmp_path / "site")
        assert "Requires-Dist: pyarrow==" in next(site.glob("*.dist-info/METADATA")).read_text()
        Path(model).unlink()
        command = [sys.executable, "-c", WORKER]
        subprocess.run(command, input=graph, cwd=site, check=True)

    service = Service()
    with serving(service) as url:
        job = start(
            *(upload(units, f"{gs}/in"), "--out", f"{gs}/out", "--runner", "dataflow"),
            *("--workers", 7, "--set", f"language.model={model}", "--", *flags),
            f"--dataflow_endpoint={url.replace('127.0.0.1', 'localhost')}",
        )
        try:
            wait_until(lambda: service.jobs or job.poll() is not None)
            assert service.jobs, job.communicate()[1]
            work(*service.jobs)
            service.state = "JOB_STATE_DONE"
            message = job.communicate()[1]
        finally:
            job.kill()
    assert job.returncode == 0, message
    assert "console.cloud.google.com/dataflow/jobs/europe-west4/job-1?project=my-project" in message
    assert rows(f"{gs}/out") == undisturbed


def test_the_flex_template_builds_a_job_and_does_not_wait(units, gs, flags):
    values = {"inputs": upload(units, f"{gs}/in"), "out": f"{gs}/out", "recipe": "default"}
    values |= {"settings": "language.keep=en,de; minhash.enabled=false", "first": 2, "against": ""}
    metadata = json.loads((TEMPLATE / "metadata.json").read_text())
    assert {parameter["name"] for parameter in metadata["parameters"]} == set(values)
    added = ["--runner=DataflowRunner", f"--template_location={gs}/job.json", "--job_name=flex"]
    subprocess.run(
        [
            sys.executable,
            TEMPLATE / "launch.py",
            *(f"--{k}={v}" for k, v in values.items()),
            *added,
            *flags,
        ],
        env={**os.environ, "CRAWLMILL_IMAGE": "registry.example/crawlmill:1"},
        check=True,
    )
    pool, image, _ = check_request(json.loads(read(f"{gs}/job.json")))
    assert image == "registry.example/crawlmill:1"
    assert not [p for p in pool.get("packages", ()) if p["name"].endswith(".whl")]
    report = status(f"{gs}/out")
    assert "submitted to dataflow" in report and "minhash" not in report
    assert len(storage.read_json(f"{gs}/out/work/job.json")["inputs"]) == 2


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--region=europe-west4-a", "not a zone"),
        ("--project=123456789012", "not its number"),
        ("--staging_location=/tmp/staging", "must be gs://BUCKET/FOLDER"),
        ("--temp_location=gs://no-such-bucket/temp", "the bucket does not exist"),
        ("--job_name=My_Job", "lower-case"),
        ("--template_location=gs://bucket/template", "for the Flex Template"),
        ("--num_workers=2", "workers cannot reach"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(units, gs, flags, flag, message):
    with pytest.raises(UserError, match=message):
        curate([units], f"{gs}/out", runner=Runner("dataflow", beam_options=(*flags, flag)))
    assert not list(storage.walk(gs))


def test_code_compiled_for_another_processor_is_not_staged(monkeypatch):
    monkeypatch.setattr("sysconfig.get_platform", lambda: "linux-aarch64")
    flags = ("--project=my-project", "--region=europe-west4", "--temp_location=gs://bucket/tmp")
    with pytest.raises(UserError, match=r"linux-aarch64 here.*--sdk_container_image"):
        Runner("dataflow", beam_options=flags).check()


def test_a_signed_url_is_not_handed_to_the_service(flags):
    path = storage.absolute("http://127.0.0.1/a.warc?signature=hush")
    with pytest.raises(UserError, match=r"query of http://127\.0\.0\.1/a\.warc with"):
        Runner("dataflow", beam_options=tuple(flags)).check([path])


def test_a_listing_of_100000_files_stays_out_of_the_graph(tmp_path):
    import apache_beam as beam

    from pipeline.engine.graph import Curate

    files = [storage.File(f"s3://crawl/{n}.warc.gz", 10**9, "etag") for n in range(100_000)]
    job = Job.create(Inputs(files, []), str(tmp_path), Recipe())
    pipeline = beam.Pipeline("FnApiRunner")
    _ = pipeline | Curate(job, Attempt.create(job, True))
    assert pipeline.to_runner_api().ByteSize() < 10**6
