"""Servers on loopback, sound or unreliable, for the resilience checks and the tests."""

import http.client
import os
import random
import re
import socket
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key"


class Request(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes = b""


Application = Callable[[Request], Reply]


@dataclass
class Faults:
    """Shares of the requests. A dropped one has had its effect, and gets a part of its answer."""

    busy: float = 0
    dropped: float = 0
    bytes_per_second: float | None = None
    seen: Counter[str] = field(default_factory=Counter)
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def draw(self) -> str:
        sound = 1 - self.busy - self.dropped
        [fate] = self.rng.choices(["busy", "dropped", "sound"], [self.busy, self.dropped, sound])
        self.seen[fate] += 1
        return fate


@contextmanager
def serving(application: Application, faults: Faults | None = None) -> Iterator[str]:
    """Gives the server's URL."""
    chosen = faults or Faults()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request, fate = (
                Request(self.command, self.path, dict(self.headers), body),
                chosen.draw(),
            )
            reply = Reply(503, {}) if fate == "busy" else application(request)
            headers = {"Content-Length": str(len(reply.body)), **reply.headers}
            lines = [f"HTTP/1.1 {reply.status} -", *(f"{k}: {v}" for k, v in headers.items())]
            head = "\r\n".join([*lines, "", ""]).encode()
            data = head + (b"" if self.command == "HEAD" else reply.body)
            if fate == "dropped":
                cuts = [0, *([chosen.rng.randrange(len(head), len(data))] if data != head else [])]
                data, self.close_connection = data[: cuts[-1]], True
            for start in range(0, len(data), 4096):
                self.wfile.write(data[start : start + 4096])
                if chosen.bytes_per_second and len(data) > 4096:
                    time.sleep(4096 / chosen.bytes_per_second)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_PATCH = answer

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def files_in(folder: Path, ranges: bool = True) -> Application:
    def answer(request: Request) -> Reply:
        path = folder / unquote(urlsplit(request.path).path).lstrip("/")
        if not path.is_file():
            return Reply(404, {})
        data, headers = path.read_bytes(), {"ETag": f'"{path.stat().st_mtime_ns}"'}
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        if not (ranges and span):
            return Reply(200, headers, data)
        start, last = int(span[1]), min(int(span[2] or len(data)), len(data) - 1)
        if start > last:
            return Reply(416, {**headers, "Content-Range": f"bytes */{len(data)}"})
        headers["Content-Range"] = f"bytes {start}-{last}/{len(data)}"
        return Reply(206, headers, data[start : last + 1])

    return answer


def proxy_to(url: str) -> Application:
    def answer(request: Request) -> Reply:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        try:
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            headers = {k: v for k, v in response.getheaders() if k != "Transfer-Encoding"}
            return Reply(response.status, headers, response.read())
        finally:
            connection.close()

    return answer


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], seconds: float = 300, pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(pause)
    raise TimeoutError(f"waited {seconds} s for {condition}")


def s3_environment(url: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }


@contextmanager
def minio(folder: Path) -> Iterator[str]:
    """A real S3 server. Gives its URL."""
    address = f"127.0.0.1:{free_port()}"
    settings = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", "--quiet", "--address", address, "--certs-dir", "certs", "data"]
    folder.mkdir(parents=True, exist_ok=True)
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, env={**os.environ, **settings}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            wait_until(
                lambda: urlopen(f"http://{address}/minio/health/cluster").close() or True, 60
            )
            yield f"http://{address}"
        finally:
            server.kill()
