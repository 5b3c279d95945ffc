import json

import numpy as np
import pytest

import nodebits as nb


@pytest.fixture
def files(write):
    graph = nb.datasets.planted(600, features=0, groups=10, inside=0.9)
    rng = np.random.default_rng(0)
    edges = "".join(f"{i},{j}\n" for i, j in zip(*graph.adjacency.nonzero(), strict=True))
    nodes = "".join(
        f"{i},{int(group == 0)},{100 * group + rng.random():.2f},{int(rng.random() < 0.1)},"
        f"{['train', 'test'][i % 2]}\n"
        for i, group in enumerate(graph.labels)
    )
    nodes = write("nodes.csv", "id,rare,size,noise,part\n" + nodes)
    return [write("edges.csv", "source,target\n" + edges), "--nodes", nodes]


def evaluated(cli, files, label, *options):
    others = [f"--exclude={name}" for name in ("rare", "size", "noise") if name != label]
    options = (*others, "--split-column", "part", "--on", "classification,retrieval", *options)
    return cli("evaluate", *files, "--label", label, *options)


def test_a_rare_class_is_scored_by_its_ranking(cli, files):
    ours, *_, majority = json.loads(evaluated(cli, files, "rare", "--json").out)[:3]
    assert list(ours["scores"])[:2] == ["roc_auc", "average_precision"]
    assert ours["scores"]["roc_auc"]["mean"] > 0.98
    assert ours["has_learned"]
    assert (ours["repeats"], majority["scores"]["roc_auc"]["mean"]) == (1, 0.5)


def test_noise_is_called_noise(cli, files):
    assert "No label has been learned" in evaluated(cli, files, "noise").out


def test_a_number_is_not_taken_as_classes(cli, files):
    said = evaluated(cli, files, "size")
    assert "Skipped retrieval: The labels are taken as a number" in said.err
    rows = {line.split()[0]: line.split() for line in said.out.splitlines() if line}
    assert rows["method"][-2:] == ["r_squared", "mean_absolute_error"]
    assert float(rows["embedder"][3]) > 0.8
