import pytest

from twin.cli._shared import make_folder
from twin.errors import InputError


def test_a_file_in_place_of_a_folder_is_refused_and_kept(tmp_path):
    make_folder(tmp_path / "a/b")
    (path := tmp_path / "a/b/data.csv").write_text("1")
    with pytest.raises(InputError, match="is a file"):
        make_folder(path)
    assert path.read_text() == "1"
