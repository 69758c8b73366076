import re
from pathlib import Path


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    verdict, finding = capsys.readouterr().out.splitlines()
    assert verdict == "damage" and 5 < float(finding.split()[1]) < 7
