"""The saved-model file: an uncompressed zip of JSON manifests and aligned ``.npy`` arrays.

docs/model-format.md describes it. Nothing in it is pickled, and reading builds only the classes
that ``saved_as`` has given a tag.
"""

from nodebits.io.archive.reader import Archive
from nodebits.io.archive.writer import append_to_archive, write_archive
from nodebits.io.archive.zip_layout import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "Archive", "append_to_archive", "write_archive"]
