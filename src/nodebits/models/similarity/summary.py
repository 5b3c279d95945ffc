"""Says in plain words what a graph's codes are based on."""

import numpy as np

from nodebits.features.evidence import Evidence
from nodebits.models.similarity.blend import Channels
from nodebits.models.similarity.rules import odd_hop_weight
from nodebits.models.similarity.similarity_encoder import SimilarityEncoder


def summarise(
    encoder: SimilarityEncoder, sample: Channels, evidence: Evidence, blank: np.ndarray | None
) -> list[str]:
    lines = encoder.attributes.features.describe()
    shares = encoder.blend.attribute_shares(sample.smoothed, sample.degrees)
    is_known = (sample.degrees > 0) | (shares > 0)
    share = float(shares[is_known].mean()) if is_known.any() else 0.0
    if not is_known.any():
        lines.append("The codes are based on nothing: there are no links and no usable attributes.")
    elif not encoder.smoothed_width:
        lines.append("The codes are based on links alone.")
    elif not sample.degrees.any():
        lines.append("The codes are based on attributes alone.")
    else:
        own = encoder.mix.weights[0, 0]
        lines += [
            f"The codes are based {share:.0%} on attributes and {1 - share:.0%} on links.",
            f"{_likeness(evidence)}, so the attributes are {own:.0%} a node's own "
            f"and {1 - own:.0%} those of the nodes around it.",
        ]
    if count := 0 if blank is None else np.count_nonzero(blank):
        lines.append(
            f"Nodes with neither edges nor features: {count:,}. "
            "They are never offered as neighbours."
        )
    return lines


def _likeness(evidence: Evidence) -> str:
    if odd_hop_weight(evidence) < 0.5:
        return "Linked nodes differ, but those with a neighbour in common are alike"
    if evidence.agreement > 0.5:
        return "Linked nodes have similar attributes"
    if evidence.agreement > 0:
        return "Linked nodes have slightly similar attributes"
    return "Linked nodes are no more alike in their attributes than any others"
