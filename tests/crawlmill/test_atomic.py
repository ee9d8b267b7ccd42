import pytest

from crawlmill import atomic
from crawlmill.errors import UserError


def test_a_folder_that_is_not_finished_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic.new_folder(tmp_path / "out") as draft:
        atomic.write_text(draft / "a", "text")
        assert atomic.DRAFT.search(str(draft))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_folder_replaces_only_an_empty_one(tmp_path):
    (out := tmp_path / "out").mkdir()
    with atomic.new_folder(out) as draft:
        atomic.write_text(draft / "a", "é")
    assert [file.read_bytes() for file in out.iterdir()] == ["é".encode()]
    with pytest.raises(UserError, match="not an empty folder"), atomic.new_folder(out):
        pass
    with pytest.raises(UserError, match="cannot create"), atomic.new_folder(out / "a" / "b"):
        pass
