import subprocess
import sys

import numpy as np
import pytest

from twin.errors import InputError
from twin.readers import read
from twin.writers import write_pieces, write_table


@pytest.mark.parametrize("name", ["new/out.csv", "out.tsv", "out.PARQUET"])
def test_every_bit_comes_back(tmp_path, name):
    random = np.random.default_rng(0)
    values = random.normal(size=300) * 10.0 ** random.integers(-200, 200, 300)
    values[7] = np.nan
    channels = {'a, "b"': values, "=1+1": -values}
    write_table(tmp_path / name, {"time": 1.8e9 + np.arange(300) / 2048, **channels})
    recording = read(tmp_path / name)
    assert (recording.rate_hz, recording.start_s) == (2048, 1.8e9)
    np.testing.assert_equal(dict(recording.channels), channels)


def test_formulas_stay_text_and_nan_is_empty(tmp_path):
    write_table(tmp_path / "out.csv", {"=cmd()": [0.5], "@x": [np.nan], " +1": [1.0], "a-b": [-2.0]})
    assert (tmp_path / "out.csv").read_text() == "'=cmd(),'@x,' +1,a-b\n0.5,,1.0,-2.0\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield {"x": [1.0]}
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_pieces(tmp_path / "out.csv", pieces())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_format_that_is_not_written_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"use \.csv"):
        write_table(tmp_path / "out.mat", {"x": [1.0]})


def test_reading_and_writing_import_nothing_heavy(tmp_path):
    script = (
        "import sys, twin.readers, twin.writers\n"
        "for name in 'a.csv', 'a.parquet':\n"
        "    twin.writers.write_table(name, {'time': [0, 1], 'x': [0.5, float('nan')]})\n"
        "    twin.readers.read(name)\n"
        "    list(twin.readers.read_pieces(name, piece_values=2))\n"
        "print({'pandas', 'scipy', 'numba', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
