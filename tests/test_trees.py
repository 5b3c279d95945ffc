import dataclasses

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from nodebits.errors import InputError
from nodebits.models.trees import Trees


def table(seed, rows=600):
    """Columns with gaps, with few values, and with neighbouring float32 values."""
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((rows, 4)).astype(np.float32)
    inputs[:, 1] = 1 + rng.integers(4, size=rows) * np.float32(2**-23)
    signal = inputs[:, 0] * inputs[:, 2] + (inputs[:, 1] - 1) * 2**22
    gaps = rng.random(rows) < 0.2
    inputs[gaps, 3] = np.nan
    return inputs, signal + gaps


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_equal_scikit_learns(classes):
    inputs, signal = table(classes)
    labels = np.argsort(np.argsort(signal)) * classes // len(signal)
    booster = HistGradientBoostingClassifier(max_iter=8)
    trees = Trees.fit(booster, inputs, labels)
    unseen = table(9)[0]
    unseen[::7, 0] = np.nan
    np.testing.assert_allclose(trees.probabilities(unseen), booster.predict_proba(unseen), 1e-9)


@pytest.mark.parametrize("rows", [5, 600])
def test_regression_equals_scikit_learns(rows):
    booster = HistGradientBoostingRegressor(max_iter=8)
    trees, unseen = Trees.fit(booster, *table(0, rows)), table(1)[0]
    np.testing.assert_allclose(trees.scores(unseen)[:, 0], booster.predict(unseen), 1e-9)
    assert trees.scores(unseen[:0]).shape == (0, 1)


def test_arrays_that_would_be_read_out_of_bounds_are_refused():
    trees = Trees.fit(HistGradientBoostingRegressor(max_iter=2), *table(0))
    with pytest.raises(InputError, match="4 columns"):
        trees.scores(np.zeros((2, 3)))
    with pytest.raises(ValueError, match="do not fit"):
        dataclasses.replace(trees, children=trees.children + np.uint32(1000))
