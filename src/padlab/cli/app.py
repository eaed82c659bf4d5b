"""The `padlab` command."""

import gc
import importlib
import pkgutil
import sys
from collections import Counter
from importlib.metadata import entry_points
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import padlab
from padlab.cli import commands
from padlab.cli.commands import roi
from padlab.cli.console import allow_any_text
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import command_line
from padlab.support.progress import log


def _show_version(asked: bool) -> None:
    if asked:
        print(f"padlab {padlab.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Train, audit and ship presentation attack detectors. Try `padlab score padlab-face PHOTO`."""


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option, where the parser would silently keep only its last value."""
        ctx.meta["typed"] = [*ctx.command_path.split(), *args]
        typed = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, count in typed.items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise PadlabError(
                    f"{option.opts[0]} is given {count} times. Give it once.", "conflicting_options"
                )
        return super().parse_args(ctx, args)


def build_app() -> typer.Typer:
    plain: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}
    app = typer.Typer(callback=_root, add_completion=False, pretty_exceptions_enable=False, **plain)
    finder = typer.Typer(help="Check the face or fingertip finder, or train your own.", **plain)
    app.add_typer(finder, name="roi")
    for command in (roi.show, roi.train):
        finder.command(cls=_Command)(command)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        if module is not roi:
            app.command(found.name.removesuffix("_model"), cls=_Command)(
                getattr(module, found.name)
            )
    return app


def start() -> None:
    """Run the command as a process of its own."""
    # Imports create many long-lived objects, which the garbage collector would scan repeatedly.
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()  # The collector would otherwise scan them once more on exit.


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake or an operating system error exits 2 with one message."""
    allow_any_text()
    log.propagate = False  # The command prints its own messages, whatever else has set up logging.
    for plugin in entry_points(group="padlab.plugins"):
        try:
            plugin.load()
        except Exception as error:
            log.warning(
                CodedWarning(
                    f"The plugin {plugin.value} failed to load ({error!r}).", "plugin_failed"
                )
            )
    try:
        with command_line():
            build_app()(args=arguments, prog_name="padlab")
    except PadlabError as error:
        log.error(f"Error [{error.code}]: {error}")
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        log.error(
            f"Error [system]: {place}{error.strerror or error}. Fix that, and run the same command "
            "again."
        )
        sys.exit(2)
