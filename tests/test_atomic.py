import os
import stat

import pytest

from pnn_fast.atomic import replacing


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with replacing(path) as draft:
        draft.write_text("new")
        assert draft.suffix == ".csv"
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_nothing_changed(tmp_path, failure):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def write_half():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_errors_name_the_path_that_was_asked_for(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match=r"out\.csv"),
        replacing(tmp_path / "no" / "out.csv"),
    ):
        pass
    with pytest.raises(OSError, match="not a regular file"), replacing(tmp_path):
        pass


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_link_and_private_permissions_survive(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
