from typing import Annotated

import typer

from twin.cli._operator import ConfigPath


def command(
    config: ConfigPath,
    to: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the subscription of this name.")
    ] = None,
) -> None:
    """Send a test notice to each subscription, and say whether it arrived."""
    from twin.service.config import load_config
    from twin.service.notices.trial import send_test_notices

    failed = False
    for name, problem in send_test_notices(load_config(config), to):
        print(f"{name}: {problem or 'delivered'}", flush=True)
        failed |= bool(problem)
    raise typer.Exit(int(failed))
