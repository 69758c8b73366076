"""`twin record`: a live stream, saved as a recording."""

import math
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from twin.alarms.wording import printable
from twin.errors import DataWarning, InputError
from twin.start.baseline_file import Saved, Spool, save
from twin.start.config_text import command_line, conditions_option, described, require_new
from twin.start.hearing import Ear
from twin.start.stream import Stream
from twin.start.tap import Tap
from twin.wire.sparkplug_messages import rebirth_command

SUFFIXES = (".parquet", ".pq", ".csv", ".tsv")
OVERTIME_S = 5.0
"""How much longer than asked it waits for a slow or silent publisher."""
_LAST_MESSAGES_S, _QUIET_S = 3.0, 0.2
_PROBLEMS_SHOWN = 3
_BLIND = ", though a lost message shows only where messages carry a time or a counter"


def record(
    stream: Stream, out: Path, seconds: float | None, stopped: Callable[[], bool], tell: Callable[[str], None]
) -> list[str]:
    """Until it has that many seconds of data, or has waited as long. Returns what to tell the user."""
    require_new(out)
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out}: a recording's name must end in .parquet, .csv or .tsv")
    out.parent.mkdir(parents=True, exist_ok=True)
    warned = Counter[str]()

    def complain(kind: str, text: str) -> None:
        warned[kind] += 1
        if warned[kind] <= _PROBLEMS_SHOWN:
            warnings.warn(printable(text[:500]), DataWarning, stacklevel=2)

    tap, where = Tap(stream.settings, complain), printable(", ".join(stream.settings.topics))
    with tempfile.TemporaryFile(dir=out.parent) as file:
        spool = Spool(file)
        with Ear(stream.broker, stream.settings.filters) as ear:
            tell(f"Listening to {where} at {stream.broker}; Ctrl-C ends the recording")
            _listen(ear, tap, spool, seconds or math.inf, stopped)
        for frame in tap.frames(math.inf):
            spool.add(frame, time.time())
        if not spool.samples:
            cause = (
                f"none of its {tap.messages:,} messages could be used" if tap.messages else "no message came"
            )
            raise InputError(
                f"nothing was recorded from {where}: {cause}" + f": {tap.problem}" * bool(tap.problem)
            )
        spool.is_ordered = tap.decoder.ordered
        spool.slow = [name for name in tap.decoder.held if name in spool.channels]
        saved = save(spool, out, tap.rate_hz, dict(tap.decoder.units), complain)
    return _report(stream, tap, spool, saved, ear.reconnections)


def _listen(ear: Ear, tap: Tap, spool: Spool, seconds: float, stopped: Callable[[], bool]) -> None:
    def take(patience_s: float) -> bool:
        tap.feed(messages := ear.take(patience_s))
        for frame in tap.frames():
            spool.add(frame, time.time())
        while tap.decoder.rebirths:
            ear.client.publish(tap.decoder.rebirths.pop(), rebirth_command(time.time()))
        return bool(messages)

    started_s = time.monotonic()
    while not stopped() and time.monotonic() - (tap.first_s or started_s) < seconds + OVERTIME_S:
        take(0.1)
        if spool.samples >= seconds * (tap.rate_hz or math.inf):
            return
    ear.unsubscribe()
    deadline_s = time.monotonic() + _LAST_MESSAGES_S
    while take(_QUIET_S) and time.monotonic() < deadline_s:
        pass


def _report(stream: Stream, tap: Tap, spool: Spool, saved: Saved, reconnections: int) -> list[str]:
    rate_hz = tap.rate_hz
    counts = {
        "gaps": saved.gaps,
        "samples missing in them": saved.lost_samples,
        "other missing values": saved.missing_values,
        "unusable messages": tap.rejected + tap.decoder.counts["rejected"],
        "messages that came too late": saved.sequence.late + tap.decoder.counts["late"],
        "restarts of the publisher": saved.restarts,
        "lost connections": reconnections,
    }
    losses = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    is_blind = not (tap.decoder.is_timed or tap.decoder.format in ("twin", "cp-sens"))
    repeats = saved.sequence.duplicates + tap.decoder.counts["duplicates"]
    return [
        f"Heard {tap.messages:,} messages ({tap.decoder.format}): "
        + described(spool.channels, tap.decoder.units, rate_hz)
        + printable(f"; {', '.join(spool.slow)} came seldom, so each value stands until the next")
        * bool(spool.slow)
        + f"; {repeats:,} were repeats" * bool(repeats),
        f"Lost: {losses}" if losses else "No loss was seen" + _BLIND * is_blind,
        f"Wrote {saved.samples:,} samples"
        + (f" ({saved.samples / rate_hz:.6g} s)" if rate_hz else "")
        + f" to {', '.join(map(str, saved.files))}. Next, naming any measured loads with --inputs:",
        command_line(
            "fit",
            *saved.files,
            *(() if rate_hz else ("--rate", "HZ")),
            *conditions_option(spool.slow),
            "--out",
            stream.model,
        ),
    ]
