"""What the page holds of a model: the arrays that its scripts search, and what they are."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.graph.ids import as_text, as_texts, distinct_values
from nodebits.graph.labels import labelled_rows
from nodebits.kernels.shared_links import MOST_BRIDGES_TRIED, MOST_WALKED
from nodebits.models.label_split import MOST_WHOLE_CLASSES
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows
from nodebits.search import reasons
from nodebits.search.link_index import first_kind
from nodebits.search.ranker import Ranker
from nodebits.search.searcher import Searcher
from nodebits.search.traits import Traits, number_reading

MOST_NODES = 1_000_000
MOST_CODE_BYTES = 256_000_000  # 500,000 nodes of 128 floats
MOST_ENTRIES = 20_000_000  # in the lists of all nodes' links, words or values
MOST_RECOMMENDED = 30_000  # so many nodes get the command's links; the page ranks for the others
RESULTS = 10
_LABEL_RANGES = 6


@dataclass
class Contents:
    """``parts`` has the names that scripts/held.js and scripts/why.js read."""

    searcher: Searcher
    rows: np.ndarray
    """The model's rows that the page holds, in ascending order."""
    parts: dict[str, object] = field(default_factory=dict)
    carried: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, searcher: Searcher, is_for_links: bool, why: bool, rng: np.random.Generator
    ) -> "Contents":
        contents = cls(searcher, _held_rows(searcher, rng))
        codes = contents.codes
        contents._add_codes(codes)
        kinds, labels = contents._add_kinds(codes), contents._add_labels(codes)
        has_edges = why and searcher.nodes.kept_edges is not None and contents._add_edges()
        steps = contents._add_traits() if has_edges else 0
        if is_for_links and has_edges:
            contents._add_recommendations(kinds or [""])
        contents.parts["about"] = {
            "count": len(codes),
            "metric": codes.codec.metric,
            "kinds": kinds,
            "labels": labels,
            "steps": steps,
            "isForLinks": is_for_links and has_edges,
            "most": {
                "results": RESULTS,
                "links": reasons.MOST_LINKS,
                "words": reasons.MOST_WORDS,
                "values": reasons.MOST_VALUES,
                "bridges": MOST_BRIDGES_TRIED,
                "walked": MOST_WALKED,
            },
        }
        return contents

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == len(self.searcher.nodes)

    @property
    def codes(self) -> Embedding:
        every = self.searcher.nodes.embedding
        return every if self.is_whole else every.take(self.rows)

    def describe(self) -> list[str]:
        """For whoever is about to pass the page on."""
        total, limit = len(self.searcher.nodes), []
        which = f"all {total:,} nodes"
        if not self.is_whole:
            how = "random" if self.searcher.nodes.kept_edges is None else "best-connected"
            which = f"{len(self.rows):,} {how} nodes of the model's {total:,}"
            limit = ["That is as many as a page holds. It searches only among those."]
        return [
            f"The page carries, for {which}: {'; '.join(self.carried)}.",
            *limit,
            *self.left_out,
        ]

    def _add_codes(self, codes: Embedding) -> None:
        self.parts |= {"ids": as_texts(codes.ids).tolist(), "codes": _page_codes(codes)}
        self.carried += ["ids", "codes"]
        if codes.blank is not None:
            self.parts["blank"] = codes.blank.astype(np.uint8)
        if (names := codes.directory.column("names")) is not None:
            self.parts["names"] = names.tolist()
            self.carried.append("names")

    def _add_kinds(self, codes: Embedding) -> list[str]:
        if (kinds := codes.directory.column("kinds")) is None:
            return []
        names, places = distinct_values(kinds)
        self.parts["kinds"] = _narrowed(places)
        self.carried.append("kinds")
        return [name or "(none)" for name in names]

    def _add_labels(self, codes: Embedding) -> list[str]:
        """Returns the labels' names, the commonest first. Measurements become ascending ranges."""
        if (labels := codes.directory.column("labels")) is None:
            return []
        self.carried.append("labels")
        if are_measurements(labels):
            ranges = number_reading("label", labels, _LABEL_RANGES)
            self._add_lists("labels", ranges.encode(labels))
            return list(ranges.texts)
        if labels.ndim == 2:
            names, has = np.arange(labels.shape[1]), sp.csr_array(labels == 1)
        else:
            rows = labelled_rows(labels)
            names, places = distinct_values(labels[rows])
            has = sp.csr_array((np.ones(len(rows)), (rows, places)), (len(labels), len(names)))
        order = np.argsort(-has.sum(axis=0), kind="stable")
        self._add_lists("labels", has[:, order].sorted_indices())
        return [as_text(name) for name in names[order]]

    def _add_edges(self) -> bool:
        """Returns whether they fit."""
        graph = self.searcher.nodes.graph
        matrices = {"links": graph.undirected()}
        if graph.directed:
            matrices["outgoing"] = graph.adjacency
        if not self.is_whole:
            matrices = {n: m[self.rows][:, self.rows].sorted_indices() for n, m in matrices.items()}
        count = matrices["outgoing"].nnz if graph.directed else matrices["links"].nnz // 2
        if matrices["links"].nnz > MOST_ENTRIES:
            self.left_out.append(
                f"Its {count:,} edges are too many for a page, so it shows no links or reasons."
            )
            return False
        for name, matrix in matrices.items():
            self._add_lists(name, matrix)
        self.carried.append(f"{count:,} edges")
        return True

    def _add_traits(self) -> int:
        """Returns how many steps from a node its edges count as reasons too."""
        with progress.stage("Reading words and values"):
            explainer = reasons.Explainer(self.searcher.nodes, self.searcher.get_encoder())
            for name, traits in (("words", explainer.words), ("values", explainer.values)):
                if len(traits.texts):
                    self._add_trait_lists(name, traits)
        self.left_out += explainer.caveats()
        return explainer.steps

    def _add_trait_lists(self, name: str, traits: Traits) -> None:
        columns = ", ".join(reading.name for reading in traits.readings)
        some = self.rows[:: -(-len(self.rows) // 1000)]
        if traits.of(some).nnz / len(some) * len(self.rows) > MOST_ENTRIES:
            self.left_out.append(f"The {name} of {columns} are too many for a page.")
            return
        has = traits.of(self.rows)
        # What one node alone has explains nothing, and may be private.
        shared = np.flatnonzero(np.bincount(has.indices) > 1)
        self._add_lists(name, has[:, shared].sorted_indices())
        self.parts[f"{name}Texts"] = traits.texts[shared].tolist()
        self.carried.append(f"the {name} of {columns}")

    def _add_recommendations(self, kinds: list[str]) -> None:
        """The command's own, since the page could run only the first of its two stages."""
        nodes = self.searcher.nodes
        degrees = np.diff(nodes.graph.undirected().indptr)[self.rows]
        own_kinds = self.codes.directory.column("kinds")
        is_asker = np.ones(len(degrees), bool)
        if own_kinds is not None:
            is_asker = own_kinds == first_kind(kinds, nodes.reading)
        askers = np.sort(np.lexsort((-degrees, degrees > 0, ~is_asker))[:MOST_RECOMMENDED])
        allowed = None if self.is_whole else nodes.ids[self.rows]
        with progress.stage("Recommending"):
            found = self.searcher.link_finder(RESULTS, allowed)(self.rows[askers]).rows
        lengths = np.zeros(len(self.rows), np.uint8)
        lengths[askers] = np.count_nonzero(found >= 0, axis=1)
        self.parts["recommended"] = _narrowed(np.searchsorted(self.rows, found[found >= 0]))
        self.parts["recommendedLengths"] = lengths
        self.parts["partners"] = _partners(kinds, self.searcher.get_ranker())
        self.parts["penalties"] = self.codes.penalties
        self.carried.append("recommendations")

    def _add_lists(self, name: str, matrix: sp.csr_array) -> None:
        self.parts[name] = _narrowed(matrix.indices)
        self.parts[f"{name}Lengths"] = _narrowed(np.diff(matrix.indptr))


def are_measurements(labels: np.ndarray) -> bool:
    """Whether the labels are numbers with too many values to be classes."""
    is_numeric = labels.ndim == 1 and labels.dtype != object
    return is_numeric and len(np.unique(labels)) > MOST_WHOLE_CLASSES


def _held_rows(searcher: Searcher, rng: np.random.Generator) -> np.ndarray:
    nodes = searcher.nodes
    code_bytes = _page_codes(nodes.embedding.take(slice(1))).nbytes
    most = min(MOST_NODES, MOST_CODE_BYTES // code_bytes)
    if len(nodes) <= most or nodes.kept_edges is None:
        return sample_rows(len(nodes), most, rng)
    degrees = np.diff(nodes.graph.undirected().indptr)
    return np.sort(np.argsort(-degrees, kind="stable")[:most])


def _partners(kinds: list[str], ranker: Ranker | None) -> list[list[int]]:
    """For each kind, the places of those that it is recommended."""
    known = {} if ranker is None else ranker.partners
    wanted = (known.get(own) or set(kinds) - {own} or {own} for own in kinds)
    return [[place for place, kind in enumerate(kinds) if kind in names] for names in wanted]


def _page_codes(codes: Embedding) -> np.ndarray:
    """As scripts/distance.js takes them: 32-bit words of bits, levels, or unit vectors."""
    if codes.codec.metric == "hamming":
        bits = codes.packed
        return np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 4)))).view(np.int32)
    if codes.codec.metric == "cosine":
        return codes.codec.comparable(codes.data)
    return np.asarray(codes)


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    largest = numbers.max(initial=0)
    return numbers.astype(
        np.uint8 if largest < 2**8 else np.uint16 if largest < 2**16 else np.int32
    )
