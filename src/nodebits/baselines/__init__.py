"""The methods that the two papers compare against, under this package's estimator contract."""

from nodebits.baselines.graphsage import GraphSAGE
from nodebits.baselines.lane import LANE
from nodebits.baselines.sketch import SketchBANE
from nodebits.baselines.tadw import HSCA, TADW
from nodebits.baselines.vgae import VGAE
from nodebits.baselines.walks import DeepWalk, Node2Vec

__all__ = ["HSCA", "LANE", "TADW", "VGAE", "DeepWalk", "GraphSAGE", "Node2Vec", "SketchBANE"]
