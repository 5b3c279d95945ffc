"""Approximate neighbours for many millions of codes, through an inverted file.

faiss clusters the codes. A query is then compared with the codes of only its nearest clusters,
by the same exact scan that searches them all.
"""

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.codes.exact import Scan
from nodebits.codes.hits import Hits
from nodebits.errors import check_integer, check_number, import_extra
from nodebits.runtime import progress
from nodebits.runtime.aliases import Ids
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.rows import row_blocks

_TRAINING_ROWS_PER_LIST = 40
_TEST_QUERIES = 1000
_QUERIES_AT_ONCE = 2**18
_WORTHWHILE_SHARE = 0.5  # to scan more of the lists than this, an exact search is as quick


class ApproximateIndex:
    """Finds about the share ``recall`` of each node's k nearest neighbours. Needs faiss.

    Parameters
    ----------
    codes : the Embedding to search
    k : how many neighbours a node gets
    recall : the share to reach, which sets how many clusters a query visits
    allowed : some ids or a boolean mask, as for ``Embedding.neighbors``

    Attributes
    ----------
    recall_ : the share of results that are as near as the true k-th neighbour, measured on
        random nodes other than those that ``probes_`` was chosen on
    probes_, lists_ : how many clusters a query visits, and how many there are
    """

    def __init__(
        self,
        codes: Embedding,
        k: int = 10,
        recall: float = 0.95,
        *,
        allowed: Ids | None = None,
        random_state: int = 0,
    ) -> None:
        self.codes, self.k, self._allowed = codes, check_integer("k", k, 1), allowed
        check_number("recall", recall, 0.01, 1)
        rng = np.random.default_rng(random_state)
        rows = codes.allowed_rows(allowed)
        self.lists_ = self.probes_ = max(round(len(rows) ** 0.5 / 2), 1)
        self.recall_ = 1.0
        if len(rows) < 2 * _TEST_QUERIES:
            return
        with progress.stage("Clustering codes"):
            training = sample_rows(len(rows), _TRAINING_ROWS_PER_LIST * self.lists_, rng)
            self._centres = _cluster(codes.take(rows[training]), self.lists_, random_state)
            blocks = row_blocks(len(rows), _QUERIES_AT_ONCE)
            homes = np.concatenate([self._nearest_lists(rows[b], 1)[:, 0] for b in blocks])
        self._rows = rows[np.argsort(homes, kind="stable")]
        self._starts = np.cumsum([0, *np.bincount(homes, minlength=self.lists_)])
        self._data = codes.data[self._rows]

        with progress.stage("Measuring recall"):
            tuning, test = np.split(rng.choice(len(codes), 2 * _TEST_QUERIES, replace=False), 2)
            bounds, self.probes_ = self._kth_distances(tuning), 1
            while not self._is_exact and self._recall(tuning, bounds) < recall:
                self.probes_ += -(-self.probes_ // 4)
            self.probes_ = self.lists_ if self._is_exact else self.probes_
            self.recall_ = self._recall(test, self._kth_distances(test))

    @property
    def _is_exact(self) -> bool:
        return self.probes_ > _WORTHWHILE_SHARE * self.lists_

    def _nearest_lists(self, rows: np.ndarray, count: int) -> np.ndarray:
        return self._centres.search(self.codes.take(rows), count).rows

    def _kth_distances(self, rows: np.ndarray) -> np.ndarray:
        hits = self.codes.neighbors(self.codes.ids[rows], self.k, allowed=self._allowed)
        return hits.distances[:, -1:]

    def _recall(self, rows: np.ndarray, bounds: np.ndarray) -> float:
        hits = self.neighbors(self.codes.ids[rows])
        slack = self.codes.codec.rounding
        return float(np.mean((hits.rows >= 0) & (hits.distances <= bounds + slack)))

    def neighbors(self, ids: Ids | None = None) -> Hits:
        """As ``Embedding.neighbors``. It is quickest for many ids at once."""
        codes = self.codes
        if self._is_exact:
            return codes.neighbors(ids, self.k, allowed=self._allowed)
        rows = np.arange(len(codes)) if ids is None else codes.rows(ids)
        found = []
        for block in row_blocks(len(rows), _QUERIES_AT_ONCE) or [slice(0, 0)]:
            itself = np.arange(len(rows[block]) + 1), rows[block]
            scan = Scan(self._data, codes.data[rows[block]], codes.codec, self._rows, itself)
            lists = self._nearest_lists(rows[block], self.probes_)
            found.append(scan.nearest_in_lists(min(self.k, len(self._rows)), self._starts, lists))
        nearest, distances = (np.concatenate(parts) for parts in zip(*found, strict=True))
        if len(short := np.flatnonzero(nearest[:, -1] < 0)):  # their clusters hold too few nodes
            exact = codes.neighbors(codes.ids[rows[short]], self.k, allowed=self._allowed)
            found_count = exact.rows.shape[1]
            nearest[short, :found_count], distances[short, :found_count] = (
                exact.rows,
                exact.distances,
            )
        hits = Hits.of_rows(codes.ids, nearest, distances, codes.ids[rows])
        hits = hits.described(codes.directory, codes.directory.take(rows))
        return hits[0] if np.isscalar(ids) else hits

    def describe(self) -> str:
        return (
            f"Searching {self.probes_:,} of {self.lists_:,} clusters. Measured recall@{self.k}: "
            f"{self.recall_:.1%}, on {min(_TEST_QUERIES, len(self.codes)):,} random nodes."
        )


def _cluster(sample: Embedding, count: int, seed: int) -> Embedding:
    """Centres by spherical k-means, rounded to codes like the sample's."""
    from nodebits.kernels.dense import unit_rows

    faiss, values = import_extra("faiss", "faiss"), np.asarray(sample, np.float32)
    settings = {"niter": 8, "spherical": True, "seed": seed, "min_points_per_centroid": 1}
    means = faiss.Kmeans(sample.dimensions, count, **settings)
    means.train(unit_rows(values))
    centres = sample.codec.from_floats(means.centroids, like=values)
    return Embedding.unchecked(centres, sample.codec, np.arange(count))
