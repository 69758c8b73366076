import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import httpx

from tests.support import TWIN, wait_until

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def test_the_tutorial_ends_in_its_alarm(shared, tmp_path):
    download, *steps = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    (promised,) = re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL)
    assert download.startswith("git clone")
    for ours, theirs in (("healthy", "a01"), ("damaged", "a11")):
        (folder := tmp_path / download.split()[-1] / theirs).mkdir(parents=True)
        for path in (shared / "data/qugs" / ours).iterdir():
            shutil.copyfile(path, folder / f"{int(path.stem)}.csv")
    path = f"{Path(TWIN).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}

    def run(step):
        result = subprocess.run(["bash", "-ec", step], capture_output=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def shows(text):
        assert monitor.poll() is None, log.read_text()
        return text in log.read_text()

    learn, check, start, loosen, look = steps
    run(learn)
    assert {line.split()[0] for line in run(check).splitlines()} == {"ok"}
    with (log := tmp_path / "log.txt").open("w") as file:
        monitor = subprocess.Popen(["bash", "-c", f"exec {start}"], stdout=file, stderr=file, **options)
    try:
        wait_until(lambda: shows("dashboard: "))
        address = log.read_text().split("dashboard: ")[1].split()[0]
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            wait_until(lambda: 'twin_samples_total{asset="grandstand"} 7168' in client.get("/metrics").text)
        assert not shows("damage")
        run(loosen)
        wait_until(lambda: shows(promised))
        monitor.send_signal(signal.SIGINT)
        assert monitor.wait(60) == 0
    finally:
        monitor.kill()
        monitor.wait()
    assert "damage" in run(look)
