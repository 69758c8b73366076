import pytest

from twin.flights.review import review


@pytest.fixture
def judge(tmp_path):
    """Reviews paths under tmp_path with one store, and gives the airframes by name."""

    def judge(*names, **options):
        result = review([tmp_path / name for name in names], tmp_path / "store", **options)
        return {airframe["name"]: airframe for airframe in result["airframes"]}

    return judge
