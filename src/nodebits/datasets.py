"""The four graphs of "Discrete embedding for attributed graphs", and planted graphs of any size.

Cora and Citeseer are from Sen et al. 2008, Wiki from Yang et al. 2015, and BlogCatalog from
Huang et al. 2017.
"""

import os
from pathlib import Path

import numpy as np

from nodebits.errors import InputError, check_choice
from nodebits.graph.adjacency import edges_to_adjacency
from nodebits.graph.core import Graph

_ADDRESS = (
    "https://raw.githubusercontent.com/ICDM2018-BANE/BANE/2abf6b7b90bb9427f89526d0b7c5cecc213c69c4/"
)
_SHA256 = {
    "cora": "3096633e2b8e901abd0a3420f2b033b855cc2f35b266cb80fcdc6dec9bcdc681",
    "citeseer": "651cee8949c7d7f6bbd62b231ed626074f1a573d571451f2548d41d415c1d890",
    "wiki": "cd25a7d8f43ce72b814aee647ee7912b18daeed2f2c247db4de530be2778404d",
    "blogcatalog": "68b20fb769bb6f65e2b4d265ab9e056cda5265d650b0459c6feedb3fc07f72dd",
}
NAMES = tuple(_SHA256)


def find_local(name: str) -> Path | None:
    """``name.mat`` or ``name.npz`` in the folder NODEBITS_DATA, or one level below it."""
    if not (folder := os.environ.get("NODEBITS_DATA")):
        return None
    root = Path(folder)
    places = [root, *sorted(root.iterdir())] if root.is_dir() else []
    paths = (place / f"{name}.{suffix}" for place in places for suffix in ("mat", "npz"))
    return next((path for path in paths if path.is_file()), None)


def fetch(name: str) -> Path:
    """A graph's file: from NODEBITS_DATA, or else downloaded once to the user's cache."""
    import pooch

    name = name.lower()
    if (path := find_local(name)) is not None:
        if (
            name in _SHA256
            and path.suffix == ".mat"
            and pooch.file_hash(str(path)) != _SHA256[name]
        ):
            raise InputError(f"{path} is not the published {name}.mat: its checksum differs.")
        return path
    check_choice("A graph that is not in NODEBITS_DATA", name, NAMES)
    address = f"{_ADDRESS}{name}.mat"
    try:
        return Path(
            pooch.retrieve(address, _SHA256[name], f"{name}.mat", pooch.os_cache("nodebits"))
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {address} ({type(error).__name__}). "
            "Put the file in a folder, and set NODEBITS_DATA to that folder."
        ) from error


def load(name: str) -> Graph:
    """Cora, Citeseer, Wiki or BlogCatalog, or another graph that NODEBITS_DATA holds."""
    from nodebits.io.reading import read_graph

    return read_graph(fetch(name))


def planted(
    nodes: int,
    edges: int | None = None,
    features: int = 128,
    groups: int = 50,
    inside: float = 0.7,
    signal: float = 0.15,
    random_state: int = 0,
) -> Graph:
    """A random graph whose labels are its planted groups, with about ``edges`` (10 a node).

    The share ``inside`` of the edges is drawn within a group. A feature is its group's mean,
    of standard deviation ``signal``, plus noise of standard deviation 1.

    >>> planted(100, features=16, groups=4).features.shape
    (100, 16)
    """
    rng = np.random.default_rng(random_state)
    edges = 10 * nodes if edges is None else edges
    order = rng.permutation(nodes).astype(np.int32)  # order[i] is in group i % groups
    labels = np.empty(nodes, np.int64)
    labels[order] = np.arange(nodes) % groups
    sources, targets = rng.integers(nodes, size=(2, edges), dtype=np.int32)
    alike = targets - targets % groups + sources % groups
    targets = np.where((rng.random(edges, np.float32) < inside) & (alike < nodes), alike, targets)
    adjacency = edges_to_adjacency(order[sources], order[targets], None, nodes, False)
    values = rng.standard_normal((nodes, features), np.float32)
    values += (signal * rng.standard_normal((groups, features), np.float32))[labels]
    return Graph.unchecked(
        adjacency=adjacency,
        features=values if features else None,
        ids=np.arange(nodes),
        labels=labels,
    )
