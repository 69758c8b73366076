"""The connection to InfluxDB. It buffers nothing: a write that returns has been stored."""

from base64 import b64encode
from pathlib import Path
from urllib.parse import urlsplit

from twin.errors import InputError
from twin.outputs.sink import DeliveryError, RejectedError

TIMEOUT_MS = 10_000
_REFUSED_FOR_GOOD = {400, 413, 422}


def check_access(whose: str, url: str, token: str | None) -> None:
    """Refuse an address that is not HTTP, and whatever would put a secret into an error message."""
    if token and not (token.isascii() and token.isprintable()):
        raise InputError(f"{whose}'s token must be one line of ASCII text")
    if "@" in url:
        raise InputError(f"{whose}'s URL must not hold a user or password: give them as the token")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"{whose}'s URL must look like http://host:port or https://host:port")


def authorization(token: str) -> str:
    """The header for a token of 2.x or 3, or for the user:password of 1.x."""
    return f"Basic {b64encode(token.encode()).decode()}" if ":" in token else f"Token {token}"


class InfluxSink:
    """Writes to /api/v2/write when given an organisation, else to /write, which every version serves."""

    def __init__(
        self,
        url: str,
        bucket: str,
        org: str | None = None,
        token: str | None = None,
        ca_file: Path | None = None,
    ) -> None:
        # Imported late because it takes half a second.
        from influxdb_client import InfluxDBClient

        check_access("InfluxDB", url, token)
        self._url, self._bucket, self._org, self._token = url, bucket, org, token
        self._client = InfluxDBClient(url, timeout=TIMEOUT_MS, ssl_ca_cert=ca_file and str(ca_file))
        if token:
            self._client.api_client.set_default_header("Authorization", authorization(token))

    def send(self, body: bytes) -> None:
        """Store lines, creating a missing 1.x database. After a RejectedError the good lines are stored."""
        if self._org:
            status, answer = self._post("/api/v2/write", body, org=self._org, bucket=self._bucket)
        else:
            status, answer = self._post("/write", body, db=self._bucket)
            if status == 404 and "database not found" in answer:
                status, answer = self._create_database()
                if status == 200:
                    status, answer = self._post("/write", body, db=self._bucket)
        if status in _REFUSED_FOR_GOOD:
            raise RejectedError(f"InfluxDB at {self._url} refused some lines ({status}): {answer}")
        if not 200 <= status < 300:
            hint = "; for InfluxDB 1.x, give no org" if status == 404 and self._org else ""
            raise DeliveryError(f"InfluxDB at {self._url} answered {status}: {answer}{hint}")

    def close(self) -> None:
        self._client.close()

    def _create_database(self) -> tuple[int, str]:
        name = self._bucket.replace("\\", "\\\\").replace('"', '\\"')
        return self._post("/query", b"", q=f'CREATE DATABASE "{name}"')

    def _post(self, path: str, body: bytes, **query: str) -> tuple[int, str]:
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        try:
            _, status, _ = self._client.api_client.call_api(
                path,
                "POST",
                query_params=list(query.items()),
                header_params={"Content-Type": "text/plain; charset=utf-8"},
                body=body,
            )
        except ApiException as error:
            answer = str(error.body or error.reason)
            if self._token:
                answer = answer.replace(self._token, "***")
            return error.status, " ".join(answer.split())[:300]
        except HTTPError as error:
            reason = error.__cause__ or error
            raise DeliveryError(f"InfluxDB at {self._url} cannot be reached: {reason}") from None
        return status, ""
