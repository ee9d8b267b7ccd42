"""Files on a web server, to be read only, at a pace that the server accepts."""

import errno
import re
import threading
import time
from collections import defaultdict
from typing import IO, NoReturn, cast
from urllib.parse import urlsplit

import requests
import urllib3

from crawlmill import __version__
from crawlmill.errors import UserError
from crawlmill.storage.names import last_served, note_served, with_secrets
from crawlmill.storage.remote import File, Page, Store, take
from crawlmill.storage.retry import CONNECT_SECONDS, SILENCE_SECONDS, Failed

PUBLIC_HOSTS = {"data.commoncrawl.org"}
"""These refuse nobody: their 403 always means "slow down"."""


class _Server:
    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.pause = 0.0  # before each request of this process


class Http(Store):
    def __init__(self) -> None:
        self._servers: dict[str, _Server] = defaultdict(_Server)
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.headers["User-Agent"] = f"crawlmill/{__version__}"

    @staticmethod
    def translate(path: str, error: Exception) -> Exception:
        """Only an error's type is kept, since its message repeats the URL with its query."""
        match error:
            case requests.exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
                return OSError(errno.EIO, "the server's certificate is not trusted", path)
            case requests.ConnectionError():
                return Failed(0, "cannot connect")
            case (
                requests.Timeout()
                | requests.exceptions.ChunkedEncodingError()
                | urllib3.exceptions.HTTPError()
            ):
                return Failed(0, f"the connection broke ({type(error).__name__})")
            case requests.RequestException():
                return OSError(errno.EIO, type(error).__name__, path)
        return error

    def head(self, path: str) -> File:
        return self.read(path, 0, 1)[0]  # a signed URL allows GET alone

    def download(self, path: str, start: int, stop: int | None) -> tuple[File, IO[bytes]]:
        response = self._get(path, f"{start}-{stop - 1 if stop else ''}")
        status, headers, body = response.status_code, response.headers, cast(IO, response.raw)
        if status == 200 and headers.get("Content-Length", "").isdecimal():
            size = int(headers["Content-Length"])
            for done in range(0, start, 2**20):  # the server ignores ranges
                take(body, min(start - done, 2**20))
        elif span := re.match(rf"bytes ({start}-\d+|\*)/(\d+)", headers.get("Content-Range", "")):
            size = int(span[2])
        else:
            response.close()
            cause = "the server does not tell the file's size; download the file first"
            raise OSError(errno.EIO, cause, path)
        tag = headers.get("ETag") or headers.get("Last-Modified", "")
        return File(path, size, tag.strip('"')), body

    def _get(self, path: str, span: str) -> requests.Response:
        url, server = with_secrets(path), self._servers[urlsplit(path).netloc]
        with server.turn:
            time.sleep(pause := server.pause)
        response = self._request(url, span)
        status, after = response.status_code, response.headers.get("Retry-After", "")
        if status in (200, 206, 416):  # an empty file has no range to satisfy
            server.pause *= 0.98
            note_served(path)
            return response
        response.close()
        wait = int(after) if after.isdecimal() else 0
        if status == 429 or (status == 403 and (wait or self._refuses_all(path))):
            server.pause = max(server.pause, min(2 * pause + 0.02, 1))
            raise Failed(status, "(throttled)", wait or server.pause)
        # Without credentials to be wrong, a 403 may be throttling that began before we came.
        is_anonymous = "?" not in url and "Authorization" not in response.request.headers
        raise Failed(status, wait=wait, doubt=status == 403 and is_anonymous)

    def _refuses_all(self, path: str) -> bool:
        """A refusal concerns one file. Throttling also hits the file that was served before."""
        if urlsplit(path).hostname in PUBLIC_HOSTS:
            return True
        if not (served := last_served(path)) or "?" in served:  # a signature may have run out
            return False
        with self._request(served, "0-0") as probe:
            return probe.status_code in (403, 429)

    def _request(self, url: str, span: str) -> requests.Response:
        headers, timeout = {"Range": f"bytes={span}"}, (CONNECT_SECONDS, SILENCE_SECONDS)
        return self._session.get(url, headers=headers, stream=True, timeout=timeout)

    def page(self, prefix: str, delimiter: str, size: int, token: str | None) -> Page:
        return [], None

    def _refuse(self, path: str, *_: object) -> NoReturn:
        raise UserError(f"cannot write to {path}; output goes to a local path, s3:// or gs://")

    upload = swap = copy = delete = _refuse  # type: ignore[assignment]
