"""Files on a web server, to be read only."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import requests
import urllib3

from crawlmill.storage.base import File, failure
from crawlmill.storage.names import with_secrets
from crawlmill.storage.retry import TIMEOUT_SECONDS, Transient, Unreachable, http_error
from crawlmill.storage.store import Download, Store


@contextmanager
def translated(path: str) -> Iterator[None]:
    """Only an error's type is kept, since its message repeats the URL with its query."""
    try:
        yield
    except requests.exceptions.SSLError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise failure(path, "the server's certificate is not trusted") from None
        raise Transient("the TLS connection broke") from None
    except requests.ConnectionError as error:
        if error.args and isinstance(error.args[0], urllib3.exceptions.MaxRetryError):
            raise Unreachable("cannot connect") from None
        raise Transient("the connection broke") from None
    except (
        requests.Timeout,
        requests.exceptions.ChunkedEncodingError,
        urllib3.exceptions.HTTPError,
    ) as error:
        raise Transient(f"the connection broke ({type(error).__name__})") from None
    except requests.RequestException as error:
        raise failure(path, type(error).__name__) from None


class Http(Store):
    def __init__(self) -> None:
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.headers["User-Agent"] = f"crawlmill/{version('crawlmill')}"

    def head(self, path: str) -> File:
        # A signed URL allows GET alone.
        download = self._get(path, "0-0")
        try:
            download.read(2)  # a finished response leaves its connection fit for the next
            return download.file
        finally:
            download.close()

    def download(self, path: str, start: int) -> Download:
        return self._get(path, f"{start}-")

    def _get(self, path: str, span: str) -> Download:
        with translated(path):
            response = self._session.get(
                with_secrets(path),
                headers={"Range": f"bytes={span}"},
                stream=True,
                timeout=TIMEOUT_SECONDS,
            )

        def read(size: int) -> bytes:
            with translated(path):
                return response.raw.read(size)

        try:
            start, size = _extent(path, response)
        except Exception:
            response.close()
            raise
        tag = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
        return Download(File(path, size, tag.strip('"')), start, read, response.close)


def _extent(path: str, response: requests.Response) -> tuple[int, int]:
    """Where in the file the body starts, and the file's size."""
    status, headers = response.status_code, response.headers
    if status not in (200, 206, 416):  # an empty file has no range to satisfy
        wait = headers.get("Retry-After", "")
        raise http_error(path, status, wait=int(wait) if wait.isdecimal() else 0)
    if status == 200 and headers.get("Content-Length", "").isdecimal():
        return 0, int(headers["Content-Length"])
    if found := re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+)", headers.get("Content-Range", "")):
        return int(found[1] or found[2]), int(found[2])
    raise failure(path, "the server does not tell the file's size; download the file first")
