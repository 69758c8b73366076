"""Runs the study, and writes its figures, its page and its numbers."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import orjson
from jinja2 import Environment, StrictUndefined

from twin.compute.threads import single_threaded
from twin.files import replacing
from twin.study.ensembles import ensembles_and_tests
from twin.study.intervals import jackknife_plus
from twin.study.networks import clean_and_noisy, noise_in_the_integrator
from twin.study.setting import Part, Setting, Size
from twin.study.specimen import Specimen
from twin.web.page import STATIC

VERDICTS = {True: ("agrees", "good"), False: ("differs", "warn"), None: ("our check", "idle")}


def run_study(specimen: Specimen, size: Size, seed: int, progress: Callable[[str], None]) -> list[Part]:
    with single_threaded():
        progress("Simulating, and training the networks")
        setting = Setting(specimen, size, seed)
        progress("Adding noise to the networks and the integrator")
        parts = [clean_and_noisy(setting), noise_in_the_integrator(setting)]
        progress("Calibrating the intervals")
        parts.append(jackknife_plus(setting))
        progress("Integrating and testing the ensembles")
        return parts + ensembles_and_tests(setting)


def write_study(folder: Path, parts: list[Part], size: Size, seed: int) -> None:
    for part in parts:
        for name, figure in part.figures.items():
            with replacing(folder / f"{name}.png") as file:
                figure.savefig(file, format="png", dpi=100)
    numbers = {"seed": seed, "size": asdict(size)} | {
        part.key: part.numbers | {"claims": [claim._asdict() for claim in part.claims]} for part in parts
    }
    with replacing(folder / "numbers.json") as file:
        file.write(orjson.dumps(numbers, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))
    source, styles = (
        path.read_text(encoding="utf-8")
        for path in (Path(__file__).with_name("page.html"), STATIC / "base.css")
    )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    with replacing(folder / "index.html") as file:
        file.write(template.render(parts=parts, seed=seed, verdicts=VERDICTS, styles=styles).encode())


def lines(parts: list[Part]) -> list[str]:
    """As `twin study` prints it."""
    return [f"{VERDICTS[claim.agrees][0]:>9}  {claim.paper}" for part in parts for claim in part.claims]
