"""The examples in the README and the docs run, on the fixtures."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import nodebits as nb
from nodebits.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests" / "fixtures", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, {})
        for words in (
            shlex.split(line, comments=True)
            for line in code.splitlines()
            if line.startswith("nodebits ")
        ):
            cli(*words[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_references_are_complete():
    commands = (ROOT / "docs" / "commands.md").read_text("utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        assert f"## {name}\n" in commands
        flags = [flag for option in command.params for flag in option.opts if flag[0] == "-"]
        assert [flag for flag in flags if not re.search(rf"{flag}\b(?!-)", commands)] == []
    api = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in nb.__all__ if f"nb.{name}" not in api] == []
