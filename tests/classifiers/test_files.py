from concurrent.futures import ThreadPoolExecutor

import pytest

from classifiers.files import model_file, model_folder
from crawlmill.errors import UserError


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLMILL_CACHE", str(tmp_path / "cache"))


def test_many_workers_download_once(serve):
    requests = []
    url = serve(lambda request, _: requests.append(request.path) or (200, {}, b"weights"))
    with ThreadPoolExecutor(8) as pool:
        [path] = set(pool.map(model_file, [f"{url}/a/model.bin?v=1"] * 8))
    assert (path.name, path.read_bytes()) == ("model.bin", b"weights")
    assert requests == ["/a/model.bin?v=1"]


@pytest.mark.parametrize("failure", [(403, {}, b""), (200, {"Content-Length": 99}, b"cut")])
def test_a_failed_download_shows_no_credentials_and_leaves_nothing(serve, failure, monkeypatch):
    monkeypatch.setenv("CRAWLMILL_RETRY_SECONDS", "0.1")
    replies = [failure]
    url = serve(lambda *_: replies[-1]).replace("//", "//ann:secret@") + "/m.bin?key=secret"
    with pytest.raises(UserError, match=r"cannot download http://127.*/m\.bin") as error:
        model_file(url)
    assert "secret" not in str(error.value)
    replies.append((200, {}, b"whole"))
    assert model_file(url).read_bytes() == b"whole"


def test_an_unknown_scheme_is_refused():
    with pytest.raises(UserError, match="must start with one of"):
        model_file("vault://bucket/m.bin")


def test_local_mistakes(tmp_path):
    for name in ("models/missing.bin", str(tmp_path / "missing"), "missing"):
        with pytest.raises(UserError, match=r"does not exist$"):
            model_file(name)
    with pytest.raises(UserError, match="is a folder"):
        model_file(str(tmp_path))
    with pytest.raises(UserError, match=r"no config\.json"):
        model_folder(str(tmp_path))
