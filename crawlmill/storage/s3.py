"""Amazon S3, and the stores that speak its protocol."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import boto3
import botocore
import urllib3
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config

from crawlmill.errors import UserError
from crawlmill.storage.base import File, failure
from crawlmill.storage.retry import TIMEOUT_SECONDS, Transient, Unreachable, http_error
from crawlmill.storage.store import Download, Page, Store, split

MAX_PUT_BYTES = 5 * 10**9
"""S3 takes no more in one request."""
_IN_PARTS = TransferConfig(multipart_threshold=MAX_PUT_BYTES, multipart_chunksize=2**28)
_PASSING = {"RequestTimeout", "IncompleteBody", "ConditionalRequestConflict"}


@contextmanager
def _translated(path: str) -> Iterator[None]:
    """A server's own message can quote the access key, so only its code is kept."""
    try:
        yield
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        code = error.response.get("Error", {}).get("Code", "")
        if code in _PASSING or status < 300:  # a copy can fail after its 200
            raise Transient(code) from None
        if code == "NoSuchBucket":
            raise failure(path, "the bucket does not exist", errno.ENXIO) from None
        raise http_error(path, status, "" if code.isdecimal() else code) from None
    except exceptions.NoCredentialsError:
        raise UserError(
            f"{path}: no AWS credentials were found; "
            "for a public bucket, set AWS_NO_SIGN_REQUEST=true"
        ) from None
    except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError):
        raise Unreachable("cannot connect to the S3 endpoint") from None
    except (
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
        urllib3.exceptions.HTTPError,
    ) as error:
        raise Transient(f"the connection broke ({type(error).__name__})") from None
    except exceptions.BotoCoreError as error:
        raise failure(path, str(error).partition("\n")[0]) from None


class S3(Store):
    def __init__(self) -> None:
        is_unsigned = os.environ.get("AWS_NO_SIGN_REQUEST", "").lower() in ("1", "true", "yes")
        config = Config(
            signature_version=botocore.UNSIGNED if is_unsigned else None,
            retries={"mode": "standard", "total_max_attempts": 1},
            read_timeout=TIMEOUT_SECONDS,
            max_pool_connections=32,
        )
        try:
            self._client = boto3.Session().client("s3", config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise UserError(f"the AWS settings are not usable: {error}") from None

    def head(self, path: str) -> File:
        with _translated(path):
            answer = self._client.head_object(**_place(path))
        return File(path, answer["ContentLength"], _version(answer))

    def download(self, path: str, start: int) -> Download:
        span = {"Range": f"bytes={start}-"} if start else {}
        with _translated(path):
            answer = self._client.get_object(**_place(path), **span)

        def read(size: int) -> bytes:
            with _translated(path):
                return answer["Body"].read(size)

        file = File(path, start + answer["ContentLength"], _version(answer))
        return Download(file, start, read, answer["Body"].close)

    def page(self, prefix: str, token: str | None, deep: bool, limit: int) -> Page:
        bucket, key = split(prefix)
        options = {"ContinuationToken": token} if token else {}
        options |= {} if deep else {"Delimiter": "/"}
        with _translated(prefix):
            page = self._client.list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=limit, **options)
        root = f"s3://{bucket}/"
        files = [File(root + o["Key"], o["Size"], _version(o)) for o in page.get("Contents", ())]
        files += [File(root + folder["Prefix"], 0, "") for folder in page.get("CommonPrefixes", ())]
        return Page(files, page.get("NextContinuationToken"))

    def upload(self, path: str, file: IO[bytes], size: int) -> None:
        with _translated(path):
            if size < MAX_PUT_BYTES:
                self._client.put_object(**_place(path), Body=file)
            else:
                self._client.upload_fileobj(file, **_place(path), Config=_IN_PARTS)

    def swap(self, path: str, data: bytes, version: str | None) -> str:
        condition = {"IfMatch": f'"{version}"'} if version else {"IfNoneMatch": "*"}
        with _translated(path):
            return _version(self._client.put_object(**_place(path), Body=data, **condition))

    def copy(self, source: str, target: str) -> None:
        with _translated(target):
            self._client.copy(_place(source), **_place(target), Config=_IN_PARTS)

    def delete(self, path: str) -> None:
        with _translated(path):
            self._client.delete_object(**_place(path))


def _place(path: str) -> dict[str, str]:
    return dict(zip(("Bucket", "Key"), split(path), strict=True))


def _version(answer: dict[str, Any]) -> str:
    return answer["ETag"].strip('"')
