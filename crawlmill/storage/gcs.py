"""Google Cloud Storage."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from google.api_core.exceptions import GoogleAPICallError
from google.auth import exceptions as auth
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse

from crawlmill.errors import UserError
from crawlmill.storage import http
from crawlmill.storage.base import File, failure
from crawlmill.storage.retry import Transient, http_error
from crawlmill.storage.store import Download, Page, Store, split

CHUNK_BYTES = 8 * 2**20


@contextmanager
def _translated(path: str) -> Iterator[None]:
    try:
        with http.translated(path):
            yield
    except GoogleAPICallError as error:
        raise http_error(path, int(error.code or 500)) from None
    except InvalidResponse as error:
        raise http_error(path, error.response.status_code) from None
    except (DataCorruption, auth.TransportError) as error:
        raise Transient(type(error).__name__) from None
    except auth.RefreshError as error:
        if error.retryable:
            raise Transient("cannot renew the Google credentials") from None
        raise failure(path, "the Google credentials were refused", errno.EACCES) from None


class Gcs(Store):
    def __init__(self) -> None:
        try:
            self._client = Client(project=None)  # objects are reached without one
        except auth.DefaultCredentialsError:
            raise UserError(
                "no Google credentials were found; run `gcloud auth application-default login`"
            ) from None

    def _blob(self, path: str) -> Blob:
        bucket, key = split(path)
        return self._client.bucket(bucket).blob(key)

    def _loaded(self, path: str) -> Blob:
        blob = self._blob(path)
        with _translated(path):
            blob.reload(retry=None)
        return blob

    def head(self, path: str) -> File:
        return _file(self._loaded(path))

    def download(self, path: str, start: int) -> Download:
        blob = self._loaded(path)  # which ties the reads to this generation
        file = _file(blob)
        stream = blob.open("rb", CHUNK_BYTES, raw_download=True, retry=None)
        stream.seek(start)

        def read(size: int) -> bytes:
            try:
                with _translated(path):
                    return stream.read(min(size, file.size - stream.tell()))
            except FileNotFoundError:
                raise Transient("the object was replaced") from None

        return Download(file, start, read, stream.close)

    def page(self, prefix: str, token: str | None, deep: bool, limit: int) -> Page:
        bucket, key = split(prefix)
        options: dict[str, Any] = {"page_token": token, "page_size": limit, "retry": None}
        options |= {} if deep else {"delimiter": "/"}
        try:
            with _translated(prefix):
                listing = self._client.list_blobs(bucket, prefix=key, **options)
                page = next(listing.pages)
        except FileNotFoundError:
            raise failure(prefix, "the bucket does not exist", errno.ENXIO) from None
        folders = [File(f"gs://{bucket}/{name}", 0, "") for name in page.prefixes]
        return Page([*map(_file, page), *folders], listing.next_page_token)

    def upload(self, path: str, file: IO[bytes], size: int) -> None:
        with _translated(path):
            self._blob(path).upload_from_file(file, size=size, retry=None)

    def swap(self, path: str, data: bytes, version: str | None) -> str:
        blob = self._blob(path)
        with _translated(path):
            blob.upload_from_string(data, if_generation_match=int(version or 0), retry=None)
        return str(blob.generation)

    def copy(self, source: str, target: str) -> None:
        original, copy = self._blob(source), self._blob(target)
        with _translated(target):
            token, *_ = copy.rewrite(original, retry=None)
            while token:
                token, *_ = copy.rewrite(original, token, retry=None)

    def delete(self, path: str) -> None:
        with _translated(path):
            self._blob(path).delete(retry=None)


def _file(blob: Blob) -> File:
    return File(f"gs://{blob.bucket.name}/{blob.name}", blob.size, str(blob.generation))
