"""`twin init` on healthy recordings: their model, and a configuration that follows more like them."""

from collections.abc import Callable
from pathlib import Path

from twin.alarms.wording import printable
from twin.baselines.learning import learn
from twin.baselines.sample import LIMITS, Material
from twin.errors import InputError
from twin.fitting.roles import Roles
from twin.start import config_text
from twin.start.config_text import command_line, conditions_option, path_from, plain_name, table
from twin.wire.topics import check_filter

DEFAULT_FOLDER = "incoming"
FALSE_ALARM_HOURS = 720.0


def init_from_files(
    source: str,
    out: Path,
    name: str | None,
    rate_hz: float | None,
    asked: Roles,
    follow: str | None,
    topic: str | None,
    ca_file: Path | None,
    tell: Callable[[str], None],
) -> list[str]:
    """Returns what to tell the user."""
    name = plain_name(name or Path(source).resolve().stem)
    model_path, tables, hints, folder = out.with_name(f"{name}.twin"), [], [], None
    if model_path.exists() or model_path == out:
        raise InputError(f"{model_path} is taken, and is left as it is; choose another name with --name")
    keys: dict[str, object] = {"name": name, "model": model_path.name}
    if bool(topic) != ("://" in (follow or "")):
        raise InputError("to follow a broker, give both --follow URL and --topic")
    if follow and topic:
        broker = config_text.broker_at(follow, ca_file)
        tables, hints = [config_text.broker_table(broker, ca_file, out)], config_text.password_hint(broker)
        keys["topic"], supply = check_filter(topic), f"Publish to {topic}"
    else:
        folder = Path(follow) if follow else out.with_name(DEFAULT_FOLDER)
        if folder.is_file():
            raise InputError(f"{folder} is a file; --follow takes the folder that new recordings come to")
        keys["folder"], supply = (
            path_from(out, folder),
            f"Let your logger write to {folder}, or copy files there",
        )

    tell("Reading the recordings")
    material = Material(source, rate_hz)
    first = material.begin(asked.conditions, LIMITS)
    if not first.rate_hz:
        raise InputError(f"{first.source} has no time column; give its sample rate with --rate")
    inputs, _, conditions = (tuple(map(first.name_of, names)) for names in asked)
    steps = [command_line("check", out), command_line("run", out)]
    try:
        model, _ = learn(material, Roles(inputs, (), conditions), None, (), FALSE_ALARM_HOURS, tell)
    except InputError as error:
        lines = [printable(f"There is no model yet: {error}"), f"Wrote {out}"]
        options = ["--rate", f"{rate_hz:.10g}"] if rate_hz else []
        options += ["--inputs", ",".join(inputs)] if inputs else []
        options += conditions_option(conditions)
        steps.insert(
            0, command_line("fit", source, *options, "--out", model_path) + "   # with that put right"
        )
    else:
        model.save(model_path)
        lines = [*model.summary.lines(), f"Wrote {model_path} and {out}"]
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    comment = config_text.described(first.channels, first.units, first.rate_hz)
    config_text.write_config(out, [*tables, table("[[assets]]", keys, comment)])
    return [*lines, *hints, printable(f"{supply}, and then:"), *steps]
