import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "nodebits"


def test_a_layer_imports_only_from_those_above_it():
    table = (
        (ROOT / "docs" / "development.md")
        .read_text("utf-8")
        .split("| Layer | Modules |")[1]
        .split("\n\n")[0]
    )
    layers = {
        name: number
        for number, row in enumerate(table.splitlines())
        for name in re.findall("`(.+?)`", row)
    }
    layers["__version__"] = 0
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        imports = (
            n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)
        )
        for statement in () if own.startswith("__") else imports:
            top, *rest = statement.module.split(".")
            for used in (
                (rest[:1] or [alias.name for alias in statement.names]) if top == "nodebits" else ()
            ):
                assert layers[used] <= layers[own], f"{path} imports {used}"
