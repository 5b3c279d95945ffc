"""What import-linter cannot say of the package's folders."""

from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "nodebits"


def test_no_two_files_share_a_name():
    names = Counter(path.name for path in PACKAGE.rglob("[!_]*.py"))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_file_in_kernels_uses_numba():
    for path in (PACKAGE / "kernels").glob("[!_]*.py"):
        text = path.read_text("utf-8")
        assert "kernels.compiler" in text or "numba" in text, path.name
