"""Writes the tables of docs/commands.md from the command line's own help."""

import dataclasses
import re
from pathlib import Path

import typer

from nodebits.cli import app
from nodebits.cli.graph_input import Input
from nodebits.cli.options import Method

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
GROUPS = {"Reading options": Input, "Method options": Method}


def placeholder(option):
    return option.metavar or ("FILE" if option.name == "output" else option.name.upper())


def table(options):
    rows = []
    for option in options:
        flags = " / ".join([", ".join(option.opts), *option.secondary_opts])
        value = "" if option.is_flag else f" {placeholder(option)}"
        has_default = not option.is_flag and option.default is not None
        default = f" Default: {option.default}." if has_default else ""
        cells = [f"`{flags}{value}`", f"{option.help}{default}"]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n")
    return "\n| Option | Meaning |\n|---|---|\n" + "".join(rows) if rows else ""


def page():
    """The page's introduction and its last section, Environment, are written by hand."""
    sections, shared = [], {}
    for name, command in typer.main.get_command(app).commands.items():
        options = [p for p in command.params if p.param_type_name == "option"]
        arguments = [p for p in command.params if p not in options]
        usage = " ".join(["nodebits", name, *(p.metavar or p.name.upper() for p in arguments)])
        text = f"## {name}\n\n`{usage}`: {command.help[0].lower()}{command.help[1:]}\n"
        for title, group in GROUPS.items():
            fields = {field.name for field in dataclasses.fields(group)}
            if fields <= {p.name for p in command.params}:
                shared[title] = [option for option in options if option.name in fields]
                options = [option for option in options if option.name not in fields]
                anchor = title.lower().replace(" ", "-")
                text += f"It also takes the [{title.lower()}](#{anchor}).\n"
        sections.append(text + table(options))
    sections += [f"## {title}\n{table(options)}" for title, options in shared.items()]
    introduction, *_, environment = re.split(r"\n(?=## )", PAGE.read_text("utf-8"))
    return "\n".join([introduction, *sections, environment])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
