"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone."""

import re

# Apostrophes before a formula character count too, or '@ann and @ann would be written alike.
_FORMULA = re.compile(r"'*[-+=@\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_RISKY_START = re.compile(r"\n[-'+=@\t\r]")


def _needs_escape(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def escape_cell(text: str) -> str:
    """One apostrophe before text that could be a formula. Numbers stay as they are.

    >>> [escape_cell(text) for text in ("@ann", "'@ann", "'tis", "-5")]
    ["'@ann", "''@ann", "'tis", '-5']
    """
    return f"'{text}" if _needs_escape(text) else text


def escape_cells(texts: list[str]) -> list[str]:
    """``escape_cell`` of each text. One search shows if none can need it, and gives ``texts``."""
    if not _RISKY_START.search("\n" + "\n".join(texts)):
        return texts
    return list(map(escape_cell, texts))


def unescape_cell(text: str) -> str:
    """The text that ``escape_cell`` was given."""
    return text[1:] if text.startswith("'") and _needs_escape(text[1:]) else text
