"""A measurement in InfluxDB as a recording: influxdb://HOST:PORT/BUCKET/MEASUREMENT?TAG=VALUE.

It asks in InfluxQL at /query, which versions 1, 2 and 3 all serve.
"""

import math
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx
import numpy as np
import orjson
import pyarrow as pa

from twin.errors import InputError
from twin.outputs.influx.sink import authorization, check_access
from twin.readers import from_columns
from twin.signals import Recording
from twin.sources.span import Span, is_date
from twin.wire.mqtt import tls_context

SCHEMES = {"influxdb": "http", "influxdbs": "https"}
DEFAULT_PORT, TIMEOUT_S = 8086, 120.0
MOST_VALUES, MOST_SERIES = 50_000_000, 128
MOST_UNSHARED = 1.5
"""Series are one recording only if their time stamps, together, are not many more than the longest one's."""


def _quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _chunks(url: str, span: Span) -> Iterator[dict[str, Any]]:
    token, (scheme, _, rest) = os.environ.get("TWIN_INFLUXDB_TOKEN"), url.partition("://")
    check_access("InfluxDB", f"{SCHEMES[scheme.lower()]}://{rest.partition('/')[0]}", token)
    parts = urlsplit(url)
    bucket, _, measurement = map(unquote, parts.path.strip("/").partition("/"))
    if not measurement:
        raise InputError(f"{url}: it must look like influxdb://host:8086/bucket/measurement")
    tags = parse_qsl(parts.query, keep_blank_values=True)
    terms = [f"{_quoted(key)}::tag = $tag{place}" for place, (key, _) in enumerate(tags)]
    ends = ((">=", span.start_s), ("<", span.end_s))
    terms += [f"time {relation} {round(time_s * 1e6) * 1000}" for relation, time_s in ends if is_date(time_s)]
    where = f" WHERE {' AND '.join(terms)}" if terms else ""
    query = {
        "db": bucket,
        "q": f"SELECT * FROM {_quoted(measurement)}{where} GROUP BY *",
        "params": orjson.dumps({f"tag{place}": value for place, (_, value) in enumerate(tags)}).decode(),
        "epoch": "ns",
        "chunked": "true",
    }
    address = httpx.URL(
        scheme=SCHEMES[parts.scheme], host=parts.hostname, port=parts.port or DEFAULT_PORT, path="/query"
    )
    headers = {"Authorization": authorization(token)} if token else {}
    try:
        with httpx.stream(
            "GET", address, params=query, headers=headers, timeout=TIMEOUT_S, verify=tls_context(None)
        ) as answer:
            if answer.status_code in (401, 403):
                raise InputError(f"{url}: InfluxDB refused access; set TWIN_INFLUXDB_TOKEN")
            if answer.status_code != 200:
                raise InputError(f"{url}: InfluxDB answered {answer.status_code} {answer.reason_phrase}")
            for line in filter(None, answer.iter_lines()):
                result = orjson.loads(line)["results"][0]
                if "error" in result:
                    raise InputError(f"{url}: InfluxDB says: {result['error']}")
                yield from result.get("series", ())
    except httpx.HTTPError as error:
        raise ConnectionError(f"{url}: no answer from InfluxDB ({error})") from None
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise InputError(f"{url}: the answer is not InfluxDB's") from None


def read_influx(url: str, span: Span, rate_hz: float | None) -> Recording:
    """Each numeric field is a channel. Where tags split it into series, their values name the channels."""
    series: dict[tuple[str, ...], dict[str, list[Any]]] = {}
    keys, values = list[str](), 0
    for chunk in _chunks(url, span):
        keys, tags = list(chunk.get("tags", {})), tuple(chunk.get("tags", {}).values())
        values += len(chunk["values"]) * len(chunk["columns"])
        if values > MOST_VALUES or len(series) > MOST_SERIES:
            raise InputError(
                f"{url}: it has over {MOST_VALUES:,} values or {MOST_SERIES} series; narrow it with "
                "?TAG=VALUE, or with --from and --to"
            )
        for name, column in zip(chunk["columns"], zip(*chunk["values"], strict=True), strict=True):
            is_text = any(isinstance(value, str) for value in column)
            part = (
                np.full(len(column), math.nan)
                if is_text
                else np.array(column, np.int64 if name == "time" else float)
            )
            series.setdefault(tags, {}).setdefault(name, []).append(part)
    if not series:
        raise InputError(f"{url}: there are no points" + " between --from and --to" * (span != Span()))
    return from_columns(_aligned(url, keys, series), rate_hz, url)


def _aligned(
    url: str, keys: list[str], series: dict[tuple[str, ...], dict[str, list[Any]]]
) -> dict[str, Any]:
    stamps = {tags: np.concatenate(fields.pop("time")) for tags, fields in series.items()}
    times_ns = np.unique(np.concatenate(list(stamps.values())))
    differing = [place for place in range(len(keys)) if len({tags[place] for tags in series}) > 1]
    if len(times_ns) > MOST_UNSHARED * max(map(len, stamps.values())):
        example = "&".join(f"{keys[place]}={next(iter(series))[place]}" for place in differing)
        raise InputError(
            f"{url}: its {len(series)} series differ in their times; choose one, as in ?{example}"
        )
    columns: dict[str, Any] = {"time": pa.array(times_ns, pa.timestamp("ns"))}
    for tags, fields in series.items():
        present = {name: np.concatenate(parts) for name, parts in fields.items()}
        present = {name: values for name, values in present.items() if np.isfinite(values).any()}
        for name, values in present.items():
            label = [tags[place] for place in differing] + [name] * (len(present) > 1 or not differing)
            columns[".".join(label)] = column = np.full(len(times_ns), math.nan)
            column[np.searchsorted(times_ns, stamps[tags])] = values
    return columns
