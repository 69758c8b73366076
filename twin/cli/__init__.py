"""The `twin` command. Each public module here is one command, named like its file, in its `command`.

Commands import what they need when they run, so that `twin --help` stays quick.
"""

import importlib
import pkgutil
import sys
import warnings

import typer

from twin.errors import InputError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Learn a twin from healthy recordings, follow telemetry, raise the alarm.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(__path__):
        if module.name.startswith("_"):
            continue
        command = importlib.import_module(f"{__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name)(command)
    return app


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        build_app()()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        wrong_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        sys.exit(2 if isinstance(error, wrong_path) else 1)
