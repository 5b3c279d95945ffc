"""Splits text in any script into tokens, and gives each category one spelling."""

import re
import unicodedata

from nodebits.graph.filters import BOOLEANS
from nodebits.graph.ids import as_text

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Listed in place of \W, which would also cut words at combining marks.
_SEPARATORS = (
    r"\s!-/:-@\[-`{-~" + "\xa1\xab\xb7\xbb\xbf\u060c\u061f\u0964\u0965\u2000-\u206f\u3000-\u303f"
)
_WORD = re.compile(f"[^{_SEPARATORS}{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_PHRASE = re.compile(rf"[\s|;,]|[{_UNSPACED}]{{4}}")


def _folded(value: object) -> str:
    return unicodedata.normalize("NFKC", as_text(value)).casefold().strip()


def words(value: object) -> list[str]:
    """Words, and pairs of characters where a script has no spaces."""
    if value is None or value != value:
        return []
    text = _folded(value)
    tokens = _WORD.findall(text)
    if not text.isascii():
        for run in _UNSPACED_RUN.findall(text):
            tokens += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return tokens


def is_phrase(text: str) -> bool:
    return _PHRASE.search(text) is not None


def category(value: object) -> str:
    """One spelling for a value, even if another file's column is read as numbers."""
    if value is None or value != value:
        return ""
    text = _folded(value)
    if text[:1].isdecimal() and len(text) < 16:
        try:
            return as_text(float(text))
        except ValueError:
            return text
    return as_text(BOOLEANS.get(text, text))
