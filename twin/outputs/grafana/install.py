"""Put the data source and the dashboards into a running Grafana, through its HTTP API."""

from typing import Any

from twin.errors import InputError
from twin.outputs.grafana.dashboards import dashboards
from twin.outputs.grafana.panels import DATA_SOURCE, Json
from twin.outputs.influx.sink import authorization, check_access

FOLDER = "twin"


def install(url: str, token: str, influxdb_url: str, bucket: str, influxdb_token: str | None) -> list[str]:
    """Create or replace twin's data source and dashboards, and return the dashboards' addresses."""
    check_access("Grafana", url, token)
    check_access("InfluxDB", influxdb_url, influxdb_token)
    try:
        from grafana_client import GrafanaApi
        from grafana_client.client import GrafanaException
    except ModuleNotFoundError:
        raise InputError("this needs grafana-client: install twin with its `grafana` extra") from None

    user, colon, password = token.partition(":")
    api = GrafanaApi.from_url(url.rstrip("/") + "/", (user, password) if colon else token, timeout=20)
    try:
        _install(api, _data_source(influxdb_url, bucket, influxdb_token))
    except GrafanaException as error:
        if error.status_code in (401, 403):
            raise InputError(f"Grafana at {url} refused the token: it needs the Admin role") from None
        raise ConnectionError(f"Grafana at {url}: {error.message}") from None
    except OSError as error:
        raise ConnectionError(f"Grafana at {url} cannot be reached: {error}") from None
    return [f"{url.rstrip('/')}/d/{dashboard['uid']}" for dashboard in dashboards()]


def _install(api: Any, source: Json) -> None:
    if _lists(api.datasource.list_datasources(), source["uid"]):
        api.datasource.update_datasource_by_uid(source["uid"], source)
    else:
        api.datasource.create_datasource(source)
    if not _lists(api.folder.get_all_folders(), FOLDER):
        api.folder.create_folder(FOLDER, uid=FOLDER)
    for dashboard in dashboards():
        api.dashboard.update_dashboard({"dashboard": dashboard, "folderUid": FOLDER, "overwrite": True})


def _lists(answer: object, uid: str) -> bool:
    if not isinstance(answer, list):
        raise InputError("that address does not answer like Grafana's API")
    return any(item["uid"] == uid for item in answer)


def _data_source(url: str, bucket: str, token: str | None) -> Json:
    source: Json = {**DATA_SOURCE, "name": "twin", "access": "proxy", "url": url}
    source["jsonData"] = {"dbName": bucket, "httpMode": "GET", "timeInterval": "1s"}
    if token:
        source["jsonData"]["httpHeaderName1"] = "Authorization"
        source["secureJsonData"] = {"httpHeaderValue1": authorization(token)}
    return source
