"""Gathers the commands, and turns errors into one message and an exit code."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import natstim
from natstim.cli import commands
from natstim.common.signals import install_signal_handlers
from natstim.errors import InputError, NatstimError

COMMANDS_BY_JOB = {
    "Try it": ("demo", "protocols", "schema"),
    "Run experiments": ("run", "study", "console", "pause", "resume", "stop", "status"),
    "Analyse and share": ("report", "export", "remake", "predict"),
    "Test a model": ("fit", "patches", "import-samples", "evaluate", "stimulus"),
    "Models of the cortex": ("explore", "denoise"),
    "Set up a rig": ("rig", "serve", "calibrate", "check", "pair", "tokens"),
    "Look after the data": (
        "sessions",
        "note",
        "rename",
        "set-aside",
        "verify",
        "backup",
        "restore",
        "erase",
    ),
}


class _GroupedByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                helps = (self.commands[name].get_short_help_str(200) for name in names)
                formatter.write_dl(
                    [*zip((name.ljust(width) for name in names), helps, strict=True)]
                )


app = typer.Typer(
    cls=_GroupedByJob,
    help="Fit models to photographs, make textures that match them, and test them on people.",
    epilog="Start with: natstim demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(_module.name).app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"natstim {natstim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    install_signal_handlers()
    # On Windows a redirected stream has a code page that cannot hold every subject's name.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (NatstimError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
