"""Amazon S3, and the stores that speak its protocol, through boto3."""

import errno
import io
import os
from typing import IO, Any

import boto3
import botocore
import urllib3
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config

from crawlmill.errors import UserError
from crawlmill.storage.names import split
from crawlmill.storage.remote import File, Page, Store
from crawlmill.storage.retry import CONNECT_SECONDS, SILENCE_SECONDS, Failed, retried

MAX_PUT_BYTES = 5 * 10**9  # S3 takes no more in one request
_IN_PARTS = TransferConfig(multipart_threshold=MAX_PUT_BYTES, multipart_chunksize=2**28)
_PASSING = {"RequestTimeout", "IncompleteBody", "ConditionalRequestConflict"}


class S3(Store):
    def __init__(self) -> None:
        is_unsigned = os.environ.get("AWS_NO_SIGN_REQUEST", "").lower() in ("1", "true", "yes")
        config = Config(
            signature_version=botocore.UNSIGNED if is_unsigned else None,
            retries={"mode": "standard", "total_max_attempts": 1},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=SILENCE_SECONDS,
            max_pool_connections=32,
        )
        try:
            self._client = boto3.Session().client("s3", config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise UserError(f"the AWS settings are not usable: {error}") from None

    @staticmethod
    def translate(path: str, error: Exception) -> Exception:
        """A server's own message can quote the access key, so only its code is kept."""
        match error:
            case exceptions.ClientError(response=answer):
                code = answer.get("Error", {}).get("Code", "")
                status = answer["ResponseMetadata"]["HTTPStatusCode"]
                if code == "NoSuchBucket":
                    return OSError(errno.ENXIO, "the bucket does not exist", path)
                passes = code in _PASSING or status < 300  # a copy can fail after its 200
                return Failed(0, code) if passes else Failed(status, code.lstrip("0123456789"))
            case exceptions.NoCredentialsError():
                hint = "for a public bucket, set AWS_NO_SIGN_REQUEST=true"
                return UserError(f"{path}: no AWS credentials were found; {hint}")
            case exceptions.ConnectionError():
                return Failed(0, f"cannot connect to the S3 endpoint ({type(error).__name__})")
            case (
                exceptions.HTTPClientError()
                | exceptions.IncompleteReadError()
                | urllib3.exceptions.HTTPError()
            ):
                return Failed(0, f"the connection broke ({type(error).__name__})")
            case exceptions.BotoCoreError():
                return OSError(errno.EIO, str(error).partition("\n")[0], path)
        return error

    @retried
    def head(self, path: str) -> File:
        answer = self._client.head_object(**_place(path))
        return File(path, answer["ContentLength"], _version(answer))

    def download(self, path: str, start: int, stop: int | None) -> tuple[File, IO[bytes]]:
        span = {"Range": f"bytes={start}-{stop - 1 if stop else ''}"} if start or stop else {}
        answer = self._client.get_object(**_place(path), **span)
        size = int(answer["ContentRange"].partition("/")[2]) if span else answer["ContentLength"]
        return File(path, size, _version(answer)), answer["Body"]

    @retried
    def page(self, prefix: str, delimiter: str, size: int, token: str | None) -> Page:
        bucket, key = split(prefix)
        given = {"Prefix": key, "Delimiter": delimiter, "MaxKeys": size, "ContinuationToken": token}
        page = self._client.list_objects_v2(Bucket=bucket, **{k: v for k, v in given.items() if v})
        root = f"s3://{bucket}/"
        files = [File(root + o["Key"], o["Size"], _version(o)) for o in page.get("Contents", ())]
        files += [File(root + folder["Prefix"], 0, "") for folder in page.get("CommonPrefixes", ())]
        return files, page.get("NextContinuationToken")

    @retried
    def upload(self, path: str, file: IO[bytes]) -> None:
        size, _ = file.seek(0, io.SEEK_END), file.seek(0)
        if size < MAX_PUT_BYTES:
            self._client.put_object(**_place(path), Body=file)
        else:
            self._client.upload_fileobj(file, **_place(path), Config=_IN_PARTS)

    @retried
    def swap(self, path: str, data: bytes, version: str | None) -> str:
        condition = {"IfMatch": f'"{version}"'} if version else {"IfNoneMatch": "*"}
        return _version(self._client.put_object(**_place(path), Body=data, **condition))

    @retried
    def copy(self, source: str, target: str) -> None:
        self._client.copy(_place(source), **_place(target), Config=_IN_PARTS)

    @retried
    def delete(self, path: str) -> None:
        self._client.delete_object(**_place(path))


def _place(path: str) -> dict[str, str]:
    return dict(zip(("Bucket", "Key"), split(path), strict=True))


def _version(answer: dict[str, Any]) -> str:
    return answer["ETag"].strip('"')
