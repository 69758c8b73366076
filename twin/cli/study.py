from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import make_folder, showing_progress
from twin.compute.devices import using


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for index.html and its figures.")],
    seed: Annotated[int, typer.Option(min=0, help="Another gives other loads and other noise.")] = 0,
    device: DeviceOption = "auto",
) -> None:
    """Redo the paper's study of the deviatoric force under noise, on the simulated rod."""
    make_folder(out)
    with using(device), showing_progress(log=True) as tell:
        from twin.cli._study_rod import rod_specimen
        from twin.study.setting import Size
        from twin.study.writing import lines, run_study, write_study

        parts = run_study(rod_specimen(), Size(), seed, tell)
        tell("Drawing")
        write_study(out, parts, Size(), seed)
    print(*lines(parts), f"Open {out / 'index.html'}", sep="\n")
