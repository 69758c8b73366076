"""A measurement in InfluxDB as a recording: influxdb://HOST:PORT/BUCKET/MEASUREMENT?TAG=VALUE.

It asks in InfluxQL at /query, which versions 1, 2 and 3 all serve.
"""

import math
import os
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx
import numpy as np
import orjson
import pyarrow as pa

from twin.errors import InputError
from twin.outputs.influx.sink import authorization, check_access
from twin.readers import from_columns
from twin.signals import Recording
from twin.signals.names import folded
from twin.sources.span import Span, is_date
from twin.wire.mqtt import tls_context

SCHEMES = {"influxdb": "http", "influxdbs": "https"}
DEFAULT_PORT, TIMEOUT_S = 8086, 120.0
MOST_VALUES, MOST_SERIES = 50_000_000, 128
MOST_UNSHARED = 1.5
"""Series are one recording only if their time stamps, together, are not many more than the longest one's."""


class Field(NamedTuple):
    tags: dict[str, str]
    name: str


Points = dict[tuple[str, ...], dict[str, list[tuple[Any, Any]]]]
"""Times in ns and values, by the series' tags and the field."""


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def chunks(url: str, span: Span, select: str = "*", tail: str = "") -> Iterator[dict[str, Any]]:
    token, (scheme, _, rest) = os.environ.get("TWIN_INFLUXDB_TOKEN"), url.partition("://")
    check_access("InfluxDB", f"{SCHEMES[scheme.lower()]}://{rest.partition('/')[0]}", token)
    parts = urlsplit(url)
    bucket, _, measurement = map(unquote, parts.path.strip("/").partition("/"))
    if not measurement:
        raise InputError(f"{url}: it must look like influxdb://host:8086/bucket/measurement")
    tags = parse_qsl(parts.query, keep_blank_values=True)
    terms = [f"{quoted(key)}::tag = $tag{place}" for place, (key, _) in enumerate(tags)]
    ends = ((">=", span.start_s), ("<", span.end_s))
    terms += [f"time {relation} {round(time_s * 1e6) * 1000}" for relation, time_s in ends if is_date(time_s)]
    where = f" WHERE {' AND '.join(terms)}" if terms else ""
    query = {
        "db": bucket,
        "q": f"SELECT {select} FROM {quoted(measurement)}{where} GROUP BY * {tail}",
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


def last_values(url: str, span: Span) -> Iterator[tuple[Field, float]]:
    for chunk in list(chunks(url, span, "last(*)")):
        for name, value in zip(chunk["columns"][1:], chunk["values"][0][1:], strict=True):
            if isinstance(value, int | float):
                yield Field(chunk.get("tags", {}), name.removeprefix("last_")), value


def names_condition(field: Field, conditions: Collection[str]) -> bool:
    own = {folded(part) for word in (field.name, *field.tags.values()) for part in word.split(".")}
    return any(set(folded(name).split(".")) <= own for name in conditions)


def read_influx(url: str, span: Span, rate_hz: float | None, conditions: Collection[str] = ()) -> Recording:
    """Each numeric field is a channel. Where tags split it into series, their values name the channels."""
    series: Points = {}
    keys, values = list[str](), 0
    for chunk in chunks(url, span):
        keys, tags = list(chunk.get("tags", {})), tuple(chunk.get("tags", {}).values())
        values += len(chunk["values"]) * len(chunk["columns"])
        if values > MOST_VALUES or len(series) > MOST_SERIES:
            raise InputError(
                f"{url}: it has over {MOST_VALUES:,} values or {MOST_SERIES} series; narrow it with "
                "?TAG=VALUE, or with --from and --to"
            )
        stamps, *columns = zip(*chunk["values"], strict=True)
        times_ns, fields = np.array(stamps, np.int64), series.setdefault(tags, {})
        for name, column in zip(chunk["columns"][1:], columns, strict=True):
            if not any(isinstance(value, str) for value in column):
                fields.setdefault(name, []).append((times_ns, np.array(column, float)))
    if not any(series.values()):
        raise InputError(f"{url}: there are no points" + " between --from and --to" * (span != Span()))
    if conditions and is_date(span.start_s):  # the values that stood when the span began
        first_ns = min(parts[0][0][0] for fields in series.values() for parts in fields.values())
        for field, value in last_values(url, Span(0.0, span.start_s)):
            if names_condition(field, conditions):
                parts = series.setdefault(tuple(field.tags.values()), {}).setdefault(field.name, [])
                parts.insert(0, (np.array([first_ns - 1000]), np.array([value], float)))
    return from_columns(_aligned(url, keys, series), rate_hz, url, conditions)


def _aligned(url: str, keys: list[str], series: Points) -> dict[str, Any]:
    def times_of(fields: dict[str, list[tuple[Any, Any]]]) -> Any:
        shared = {id(times): times for parts in fields.values() for times, _ in parts}
        return np.unique(np.concatenate(list(shared.values())))

    stamps = [times_of(fields) for fields in series.values() if fields]
    times_ns = np.unique(np.concatenate(stamps))
    differing = [place for place in range(len(keys)) if len({tags[place] for tags in series}) > 1]
    if len(times_ns) > MOST_UNSHARED * max(map(len, stamps)) + len(series):
        example = "&".join(f"{keys[place]}={next(iter(series))[place]}" for place in differing)
        raise InputError(
            f"{url}: its {len(series)} series differ in their times; choose one, as in ?{example}"
        )
    columns: dict[str, Any] = {"time": pa.array(times_ns, pa.timestamp("ns"))}
    for tags, fields in series.items():
        present = [
            name for name, parts in fields.items() if any(np.isfinite(each).any() for _, each in parts)
        ]
        for name in present:
            label = [tags[place] for place in differing] + [name] * (len(present) > 1 or not differing)
            columns[".".join(label)] = column = np.full(len(times_ns), math.nan)
            for times, values in fields[name]:
                column[np.searchsorted(times_ns, times)] = values
    return columns
