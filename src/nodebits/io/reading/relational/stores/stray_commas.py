"""Mends the rows of an export that left cells such as ``24, rue Royale`` without quotes."""

import csv
from pathlib import Path

_FEWEST_COLUMNS = 3


def mend_stray_commas(path: Path, width: int) -> int:
    """Rewrite a UTF-8 file, and return how many rows were mended.

    A row is mended only where there is no doubt: it has as many cells too many as it has commas
    before a space, and no row of the right length has such a comma outside quotes.
    """
    mended, draft = 0, path.with_name("mended.txt")
    with (
        path.open(encoding="utf-8", newline="") as old,
        draft.open("w", encoding="utf-8", newline="") as new,
    ):
        writer = csv.writer(new, lineterminator="\n")
        try:
            for cells in csv.reader(old, strict=True):
                joined = _joined(cells)
                if len(joined) < len(cells) and (len(joined) != width or width < _FEWEST_COLUMNS):
                    return 0
                mended += len(joined) < len(cells)
                writer.writerow(joined)
        except csv.Error:
            return 0
    draft.replace(path)
    return mended


def _joined(cells: list[str]) -> list[str]:
    joined = cells[:1]
    for cell in cells[1:]:
        if cell.startswith(" ") and cell.strip():
            joined[-1] += f",{cell}"
        else:
            joined.append(cell)
    return joined
