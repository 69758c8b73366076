import pytest

from twin.readers import read


@pytest.fixture
def read_text(tmp_path):
    def read_text(content, rate_hz=None):
        path = tmp_path / "recording.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, rate_hz)

    return read_text
