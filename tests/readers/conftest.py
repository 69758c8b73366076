import json

import pytest

from twin.cli.inspect import command
from twin.readers import read


@pytest.fixture
def read_text(tmp_path):
    def read_text(content, rate_hz=None):
        path = tmp_path / "recording.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, rate_hz)

    return read_text


@pytest.fixture
def inspected(capsys):
    """What `twin inspect FILE --json` prints."""

    def inspected(path):
        command([str(path)], as_json=True)
        return json.loads(capsys.readouterr().out)

    return inspected
