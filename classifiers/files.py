"""The local file that a recipe's name for a model or a list stands for.

A name is a path, a URL, `OWNER/REPO` on Hugging Face, or `hf://OWNER/REPO[@REVISION][/FILE]`.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from crawlmill import storage
from crawlmill.atomic import made_once
from crawlmill.errors import UserError
from crawlmill.storage.names import public_name

SHIPPED = Path(__file__).with_name("models")
SCHEMES = ("gs", "http", "https", "s3")

_HUB_NAME = re.compile(
    r"(?:hf://)?(?P<repo>\w[\w.-]*/[\w.-]+)(?:@(?P<revision>[\w.-]+))?(?:/(?P<file>.+))?"
)
_FILE_ENDING = re.compile(r"\.(bin|ftz|txt|gz|xz|zst|jsonl?|csv|parquet|vec)$", re.IGNORECASE)
_TRANSFORMER_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"]


RESOLVED: dict[str, Path] = {}
"""What each name has stood for in this process, so that a job can send it to a cluster."""
STAND_INS: dict[str, Path] = {}
"""On a cluster's worker, its copies of those."""


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CRAWLMILL_CACHE") or home / "crawlmill")


def model_file(name: str) -> Path:
    """A file, downloaded once for each machine if it is not local."""
    path = local_path(name)
    if not path.is_file():
        raise UserError(f"{name} is a folder, but a file is needed")
    return path


def _recorded(find: Callable[[str], Path]) -> Callable[[str], Path]:
    @wraps(find)
    def resolve(name: str) -> Path:
        RESOLVED[name] = STAND_INS.get(name) or find(name)
        return RESOLVED[name]

    return resolve


@_recorded
def local_path(name: str) -> Path:
    """The same as `model_file`, where a local folder will do too."""
    scheme, is_url, _ = name.partition("://")
    if is_url and scheme.lower() in SCHEMES:
        return _download(name, cache_folder())
    if (path := Path(name).expanduser()).exists():
        return path.resolve()
    return _hub_file(name)


@_recorded
def model_folder(name: str) -> Path:
    """The folder of a transformers model."""
    if not (path := Path(name).expanduser()).exists():
        path = _hub_folder(name)
    if not (path / "config.json").is_file():
        raise UserError(f"{name} is not a transformers model: it has no config.json")
    return path.resolve()


def _download(url: str, folder: Path) -> Path:
    shown = public_name(url)
    file_name = PurePosixPath(urlsplit(shown).path).name.strip(".") or "download"
    target = folder / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:20] / file_name
    if target.exists():
        return target
    try:
        with made_once(target) as draft:
            if draft:
                with storage.open_read(storage.absolute(url)) as source, draft.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except OSError as error:
        raise UserError(f"cannot download {storage.explain(error)}") from None
    return target


@contextmanager
def _on_hub(name: str) -> Iterator[re.Match[str]]:
    parts = _HUB_NAME.fullmatch(name)
    if "://" in name and not name.startswith("hf://"):
        schemes = ", ".join(f"{scheme}://" for scheme in sorted([*SCHEMES, "hf"]))
        raise UserError(f"{public_name(name)}: a URL must start with one of {schemes}")
    is_path = not name.startswith("hf://") and (name.count("/") > 1 or _FILE_ENDING.search(name))
    if not parts or is_path:
        raise UserError(f"{name} does not exist")
    try:
        yield parts
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{name} does not exist here, and Hugging Face did not give it: {type(error).__name__}"
        ) from None


@cache
def _hub_file(name: str) -> Path:
    with _on_hub(name) as parts:
        import huggingface_hub as hub

        repo, revision, file = parts["repo"], parts["revision"], parts["file"]
        if not file:
            files = hub.list_repo_files(repo, revision=revision)
            models = [f for f in files if f.endswith((".bin", ".ftz")) and "pytorch" not in f]
            if "model.bin" not in models and len(models) != 1:
                raise UserError(f"name one file, as hf://{repo}/FILE; it has {', '.join(files)}")
            file = "model.bin" if "model.bin" in models else models[0]
        return Path(hub.hf_hub_download(repo, file, revision=revision))


@cache
def _hub_folder(name: str) -> Path:
    with _on_hub(name) as parts:
        import huggingface_hub as hub

        folder = hub.snapshot_download(
            parts["repo"], revision=parts["revision"], allow_patterns=_TRANSFORMER_FILES
        )
        return Path(folder, parts["file"] or "")
