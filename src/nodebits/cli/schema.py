"""The schema command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nodebits.cli.output import check_output, note, working
from nodebits.errors import InputError


def schema(
    source: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="A database file or URL, a folder, or several tables."),
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", help="A new .toml file. Default: standard output.")
    ] = None,
    encoding: Annotated[str, Option(help="The text files' encoding, such as cp1252.")] = "utf-8",
) -> None:
    """Write the kinds and relations found in some tables, to check, edit and give to embed."""
    from nodebits.io.atomic import replacing
    from nodebits.io.reading.read_options import ReadOptions
    from nodebits.io.reading.relational.table_graphs import describe_tables

    check_output(output, *source)
    if output is not None and output.suffix.lower() != ".toml":
        raise InputError(f"{output} is no name for a schema. Give one that ends in .toml.")
    if output is not None and output.exists():
        raise InputError(
            f"{output} exists, and may hold your edits. Remove it or choose another -o."
        )
    folder = Path() if output is None else output.parent
    with working():
        given = source if len(source) > 1 else source[0]
        text = describe_tables(given, ReadOptions(encoding=encoding), folder)
    if output is None:
        print(text, end="")
        return
    with replacing(output) as draft:
        draft.write_text(text, "utf-8")
    note(f"Wrote {output}. Edit it, then run: nodebits embed {output} -o MODEL")
