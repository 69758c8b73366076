"""A real InfluxDB 1.x on loopback ports, with its data in a folder of the test's."""

import os
import subprocess

import httpx

from tests.support import free_port, wait_until


class Influxd:
    def __init__(self, folder, auth=False):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._client = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self._settings = {
            "REPORTING_DISABLED": "true",
            "BIND_ADDRESS": f"127.0.0.1:{free_port()}",
            "HTTP_BIND_ADDRESS": f"127.0.0.1:{port}",
            "HTTP_AUTH_ENABLED": str(auth).lower(),
            "MONITOR_STORE_ENABLED": "false",
            "META_DIR": f"{folder}/meta",
            "DATA_DIR": f"{folder}/data",
            "DATA_WAL_DIR": f"{folder}/wal",
        }

    def __enter__(self):
        environment = os.environ | {f"INFLUXDB_{key}": value for key, value in self._settings.items()}
        command = ["influxd", "-config", os.devnull]
        self._process = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_until(self._answers)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def rows(self, database, query, auth=None):
        """The result's rows as dictionaries with their tags; times are in ns."""
        answer = self._client.post("/query", data={"db": database, "q": query, "epoch": "ns"}, auth=auth)
        assert answer.status_code == 200, (query, answer.text)
        (result,) = answer.json()["results"]
        assert "error" not in result, (query, result)
        return [
            series.get("tags", {}) | dict(zip(series["columns"], values, strict=True))
            for series in result.get("series", [])
            for values in series["values"]
        ]

    def _answers(self):
        assert self._process.poll() is None, "influxd did not start"
        try:
            return self._client.get("/ping").status_code == 204
        except httpx.TransportError:
            return False
