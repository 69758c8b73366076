"""National Instruments TDMS."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from twin.errors import InputError
from twin.readers.clock import rate_of_step
from twin.readers.facts import UNIT, plain_facts, rate_in, texts_in
from twin.readers.names import seconds_per
from twin.readers.placing import EARLIEST_DATE_S
from twin.readers.stored import Stored, stated_conditions, stored_tables
from twin.readers.table import CUT_SHORT, Request, Table, refusing, spectrum_error, warn, warn_left_out
from twin.readers.tdms_blocks import huge_blocks

NEARLY_AS_LONG = 0.9

log_manager.set_level(logging.ERROR)


def read_tables(request: Request) -> list[Iterable[Table]]:
    # Given a path, the library would trust an index file beside it, which may be stale.
    raw = request.open_files.enter_context(request.path.open("rb"))
    is_small = request.piece_values is None or request.path.stat().st_size < 8 * request.piece_values
    with refusing("TDMS"):
        file = TdmsFile.read(raw) if is_small else TdmsFile.open(raw)
        channels = [channel for group in file.groups() for channel in group.channels()]
        spectra = [channel.name for channel in channels if _is_spectrum(channel.properties)]
        channels = [channel for channel in channels if not _is_spectrum(channel.properties)]
        if spectra and not channels:
            raise spectrum_error(repr(spectra[0]))
        warn_left_out(spectra, "spectra, not time histories")
        usable = [len(channel) > 0 and channel.dtype.kind in "fiubM" for channel in channels]
        pairs = list(zip(channels, usable, strict=True))
        if not any(usable):
            raise InputError("it holds no samples")
        warn_left_out([channel.name for channel, use in pairs if not use], "empty, or not real numbers")
        if cut := file.file_status.incomplete_final_segment:
            warn(CUT_SHORT)
        channels = [channel for channel, use in pairs if use]
        huge = {} if is_small else huge_blocks(raw, file, channels, 4 * (request.piece_values or 0))
        arrays = [
            _stored(each, file, huge[each.path].read if huge else partial(_stretch, each, is_small))
            for each in channels
        ]
        properties = {(): file.properties} | {(group.name,): group.properties for group in file.groups()}
        facts: dict[tuple[str, ...], Any] = {place: plain_facts(each) for place, each in properties.items()}
        arrays += stated_conditions(request.conditions, facts, arrays)
        streams = stored_tables(
            _level_with_time(arrays, cut), request, "TDMS", cut, 0.0 if cut else NEARLY_AS_LONG
        )
    return [(replace(table, rate_is_default=table.rate_hz == 1) for table in tables) for tables in streams]


def _level_with_time(arrays: list[Stored], cut: bool) -> list[Stored]:
    """Channels are written one after another, so those of a time channel may end a block apart from it."""
    for clock in [array for array in arrays if array.has_time]:
        reach = clock.samples * (0.5 if cut else 1 - NEARLY_AS_LONG)
        timed = [
            each
            for each in arrays
            if each.scope == clock.scope and abs(each.samples - clock.samples) <= reach
        ]
        samples = min(each.samples for each in timed) if timed else clock.samples
        if not cut and any(each.samples > samples for each in timed):
            warn(f"the channels of {clock.scope[:-1]!r} differ in length; read {samples:,} samples of each")
        arrays = [replace(each, samples=samples) if each in timed else each for each in arrays]
    return arrays


def _is_spectrum(properties: dict[str, Any]) -> bool:
    axis = f"{properties.get('wf_xname', '')} {properties.get('wf_xunit_string', '')}".casefold()
    return "freq" in axis or "hz" in axis


def _stored(channel: Any, file: Any, read: Callable[[int, int], NDArray[Any]]) -> Stored:
    properties = {**file.properties, **file[channel.group_name].properties, **channel.properties}
    unit_s = seconds_per(str(properties.get("wf_xunit_string", ""))) or 1.0
    start_s = 0.0
    if isinstance(start := properties.get("wf_start_time"), np.datetime64):
        start_s = float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    facts = plain_facts(properties)
    return Stored(
        channel.name,
        len(channel),
        read,
        scope=f"{channel.group_name}/",
        rate_hz=rate_of_step(float(properties.get("wf_increment", 0.0)) * unit_s) or rate_in(facts),
        # LabVIEW writes its epoch, 1904, for a waveform with no date.
        start_s=start_s * (start_s > EARLIEST_DATE_S)
        + float(properties.get("wf_start_offset", 0.0)) * unit_s,
        units=texts_in([facts], UNIT),
        dated=channel.dtype.kind == "M",
    )


def _stretch(channel: Any, is_loaded: bool, start: int, stop: int) -> NDArray[Any]:
    return np.asarray(channel.data[start:stop] if is_loaded else channel.read_data(start, stop - start))
