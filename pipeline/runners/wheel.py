"""The running crawlmill as a wheel, for workers that start from Beam's stock image.

It is packed from the imported files, since an installed package has no project to build from.
"""

import base64
import hashlib
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from crawlmill import __version__

PACKAGES = ("crawlmill", "pipeline", "transforms", "classifiers", "trainer")
WORKER_PLATFORM = "linux-x86_64"
"""The compiled modules go in as they are, so the submitter must be of this platform too."""
_TAG = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
_WHEEL = f"Wheel-Version: 1.0\nGenerator: crawlmill\nRoot-Is-Purelib: false\nTag: {_TAG}\n"


def write_wheel(folder: Path, packages: Sequence[str] = ()) -> Path:
    """`packages` are what this job needs besides."""
    root, version = Path(__file__).parents[2], __version__
    files = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for package in PACKAGES
        for path in sorted((root / package).rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }
    info = f"crawlmill-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", "Name: crawlmill", f"Version: {version}"]
    fields += [f"Requires-Dist: {pin}" for pin in _pins(packages)]
    files[f"{info}/METADATA"] = "".join(f"{field}\n" for field in fields).encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path = folder / f"crawlmill-{version}-{_TAG}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return path


def _pins(packages: Sequence[str]) -> Iterator[str]:
    """The versions that are installed here, so that the workers give the same rows."""
    required = [line for line in metadata.requires("crawlmill") or () if "extra ==" not in line]
    for name in sorted({re.split(r"[^\w.-]", line)[0] for line in [*required, "boto3", *packages]}):
        with suppress(metadata.PackageNotFoundError):
            yield f"{name}=={metadata.version(name).partition('+')[0]}"  # PyPI has no `+cpu`


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
