"""The command line. Results go to standard output or -o, and everything else to standard error."""

import atexit
import gc
import io
import os
import sys

import typer

from nodebits import __version__
from nodebits.cli import (
    classify,
    demo,
    embed,
    encode,
    evaluate,
    export,
    info,
    links,
    neighbors,
    report,
    reproduce,
    schema,
    train,
    update,
)
from nodebits.errors import InputError

app = typer.Typer(
    help="Short binary codes for the nodes of a graph: find similar nodes, links and classes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    embed.embed,
    schema.schema,
    neighbors.neighbors,
    links.links,
    classify.classify,
    evaluate.evaluate,
    encode.encode,
    update.update,
    update.remove,
    export.export,
    info.info,
    train.train,
    train.predict,
    report.report,
    reproduce.reproduce,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nodebits {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version."
    ),
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    from nodebits.cli.output import note

    if arguments is None:
        # The libraries make many objects that last. Scanning them slows both start and exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results that are piped are UTF-8, whatever the locale.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    try:
        app(arguments, prog_name="nodebits")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        note("Error: out of memory. Try fewer --dimensions, or a smaller part of the graph.")
        sys.exit(2)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
