import json
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import ReportOption, check_targets, showing_progress
from twin.compute.devices import using


def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `twin fleet fit`.")],
    test_file: Annotated[
        Path,
        typer.Argument(metavar="TEST.npz", help="x, and y of (rows, field...) or (states, draws, field...)."),
    ],
    report: ReportOption = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Compare a model's fields with ones that it never saw."""
    check_targets([report], [model_file, test_file])
    from twin.fleet.data import read_data_set
    from twin.fleet.judging import judge
    from twin.models import load_generator

    generator, data = load_generator(model_file), read_data_set(test_file)
    with using(device), showing_progress() as tell:
        judgement = judge(generator, data.x, data.y, data.names, seed, tell)
        if report:
            tell(f"Writing {report}")
            from twin.fleet.figures import write_report

            write_report(report, judgement, f"{model_file.name} against {test_file.name}", generator.lines())
    if as_json:
        print(json.dumps({"states": judgement.states, "draws": judgement.draws, **judgement.scores}))
    else:
        print(*judgement.lines(), sep="\n")
