"""The `twin` command. Each public module here is one command, named like its file, in its `command`.

A package is a group of commands. Each imports what it needs when it runs, so `twin --help` stays quick.
"""

import atexit
import gc
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

import typer

from twin.errors import InputError

YOUNG_OBJECTS = 100_000
"""Imports make about so many objects and no garbage: to look for it then, or at exit, costs 0.2 s."""


def _with_commands(app: typer.Typer, package: ModuleType, words: Sequence[str]) -> typer.Typer:
    """Only the command that the first of the `words` names, if it names one."""
    app.callback()(lambda: None)  # or a lone command would lose its name
    modules = [found for found in pkgutil.iter_modules(package.__path__) if not found.name.startswith("_")]
    for found in [found for found in modules if found.name in words[:1]] or modules:
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        if found.ispkg:
            group = typer.Typer(help=module.__doc__, no_args_is_help=True)
            app.add_typer(_with_commands(group, module, words[1:]), name=found.name)
        elif isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=found.name)
        else:
            app.command(found.name)(module.command)
    return app


def build_app(words: Sequence[str] = ()) -> typer.Typer:
    app = typer.Typer(
        help="Learn a twin from healthy recordings, follow telemetry, raise the alarm.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    return _with_commands(app, sys.modules[__name__], words)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    try:
        build_app(sys.argv[1:])()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        wrong_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        sys.exit(2 if isinstance(error, wrong_path) else 1)
