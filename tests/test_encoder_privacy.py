"""A model that is saved with codes only holds no value, word or category of a single node."""

import numpy as np
import pandas as pd
import pytest

import nodebits as nb


def saved_numbers_and_bytes(model, path):
    model.save(path, codes_only=True)
    with np.load(path) as archive:
        arrays = [archive[name] for name in archive.files]
    floats = [a.ravel() for a in arrays if isinstance(a, np.ndarray) and a.dtype.kind == "f"]
    return np.concatenate(floats), path.read_bytes().lower()


@pytest.mark.parametrize("count", [7, 45, 400])
@pytest.mark.parametrize("model", [nb.Embedder(), nb.BANE(16)])
def test_no_single_nodes_value_is_saved(model, count, tmp_path):
    rows = np.arange(count)
    nodes = pd.DataFrame(
        {
            "id": rows,
            "salary": 50_000.0 + 1013 * rows,
            "bonus": np.where(rows == 3, 77_777.0, 0),
            "fine": np.where(rows == 2, 88_888.0, np.nan),
            "team": np.where(rows == 1, "undercover", np.array(["red", "blue"])[rows % 2]),
            "note": [f"likes tea {'xylophone' if row == 4 else 'cake'} n{row}" for row in rows],
            "tags": [["usual", "whistleblower" if row == 5 else f"t{row % 2}"] for row in rows],
            "vector": [np.array([99_999.0 * (row == 6), row % 3, 1]) for row in rows],
        }
    )
    edges = pd.DataFrame({"source": rows, "target": (rows + 1) % count})
    model.fit(nb.read_graph(edges, nodes))
    numbers, content = saved_numbers_and_bytes(model, tmp_path / "m.nb")
    private = [*nodes.salary, 77_777, 88_888, 99_999, 99_999 / count]
    assert not np.isclose(numbers[:, None], private, rtol=1e-7, atol=0).any()
    for word in (b"undercover", b"xylophone", b"whistleblower"):
        assert word not in content
    assert b"cake" in content
    assert "salary" in model.summary_[0]
