"""The `twin` command. Each public module here is one command, named like its file, in its `command`.

A package is a group of commands. Each imports what it needs when it runs, so `twin --help` stays quick.
"""

import importlib
import pkgutil
import sys
import warnings
from types import ModuleType

import typer

from twin.errors import InputError


def _with_commands(app: typer.Typer, package: ModuleType) -> typer.Typer:
    for found in pkgutil.iter_modules(package.__path__):
        if found.name.startswith("_"):
            continue
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        if found.ispkg:
            group = typer.Typer(help=module.__doc__, no_args_is_help=True)
            app.add_typer(_with_commands(group, module), name=found.name)
        elif isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=found.name)
        else:
            app.command(found.name)(module.command)
    return app


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Learn a twin from healthy recordings, follow telemetry, raise the alarm.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    return _with_commands(app, sys.modules[__name__])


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
