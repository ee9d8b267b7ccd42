"""Google Cloud Storage, through Google's client."""

import errno
import io
from typing import IO

from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.auth import exceptions as auth
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse

from crawlmill.errors import UserError
from crawlmill.storage.http import Http
from crawlmill.storage.names import split
from crawlmill.storage.remote import File, Page, Store
from crawlmill.storage.retry import Failed, retried


class Gcs(Store):
    def __init__(self) -> None:
        try:
            self._client = Client(project=None)  # objects are reached without one
        except auth.DefaultCredentialsError:
            hint = "run `gcloud auth application-default login`"
            raise UserError(f"no Google credentials were found; {hint}") from None

    @staticmethod
    def translate(path: str, error: Exception) -> Exception:
        match error:
            case GoogleAPICallError():
                return Failed(int(error.code or 500))
            case InvalidResponse():
                return Failed(error.response.status_code)
            case DataCorruption() | auth.TransportError() | auth.RefreshError(retryable=True):
                return Failed(0, type(error).__name__)
            case auth.RefreshError():
                return OSError(errno.EACCES, "the Google credentials were refused", path)
        return Http.translate(path, error)

    @retried
    def head(self, path: str) -> File:
        (blob := self._blob(path)).reload(retry=None)
        return _file(blob)

    def download(self, path: str, start: int, stop: int | None) -> tuple[File, IO[bytes]]:
        (blob := self._blob(path)).reload(retry=None)  # which ties the reads to this generation
        stream = blob.open("rb", stop - start if stop else 2**23, raw_download=True, retry=None)
        stream.seek(start)
        return _file(blob), stream

    @retried
    def page(self, prefix: str, delimiter: str, size: int, token: str | None) -> Page:
        bucket, key = split(prefix)
        options = {"delimiter": delimiter or None, "page_token": token, "page_size": size}
        listing = self._client.list_blobs(bucket, prefix=key, retry=None, **options)
        try:
            page = next(listing.pages)
        except NotFound:
            raise OSError(errno.ENXIO, "the bucket does not exist", prefix) from None
        folders = [File(f"gs://{bucket}/{name}", 0, "") for name in page.prefixes]
        return [*map(_file, page), *folders], listing.next_page_token

    @retried
    def upload(self, path: str, file: IO[bytes]) -> None:
        size = file.seek(0, io.SEEK_END)
        self._blob(path).upload_from_file(file, rewind=True, size=size, retry=None)

    @retried
    def swap(self, path: str, data: bytes, version: str | None) -> str:
        blob = self._blob(path)
        blob.upload_from_string(data, if_generation_match=int(version or 0), retry=None)
        return str(blob.generation)

    @retried
    def copy(self, source: str, target: str) -> None:
        token = None
        while token := self._blob(target).rewrite(self._blob(source), token, retry=None)[0]:
            pass

    @retried
    def delete(self, path: str) -> None:
        self._blob(path).delete(retry=None)

    def _blob(self, path: str) -> Blob:
        bucket, key = split(path)
        return self._client.bucket(bucket).blob(key)


def _file(blob: Blob) -> File:
    return File(f"gs://{blob.bucket.name}/{blob.name}", blob.size, str(blob.generation))
