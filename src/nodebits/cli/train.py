"""The commands of the supervised models: train and predict."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, Output, Seed, Settings, configured, grouped
from nodebits.cli.output import check_model_output, check_table_output, note, working, write_result
from nodebits.errors import InputError, import_extra


@grouped
def train(
    output: Annotated[Path, Option("-o", "--output", help="Where to save the model.")],
    data: Input,
    method: Annotated[str, Option(help="hierarchical or graphsage.")] = "hierarchical",
    depth: Annotated[int | None, Option(help="How many rings or layers.")] = None,
    aggregator: Annotated[str | None, Option(help="mean or gcn.")] = None,
    hidden: Annotated[int | None, Option(help="The network's width, and a code's length.")] = None,
    binary: Annotated[bool, Option("--binary", help="Save codes as bits, not floats.")] = False,
    device: Annotated[str, Option(help="A PyTorch device, such as cuda.")] = "cpu",
    settings: Settings = None,
    seed: Seed = 0,
) -> None:
    """Train a neural classifier on the labelled nodes. Needs the neural extra."""
    from nodebits.models.catalogue import CLASSIFIERS

    check_model_output(output, *data.files)
    import_extra("torch", "neural")
    given = {
        "depth": depth,
        "aggregator": aggregator,
        "hidden": hidden,
        "binary": binary,
        "device": device,
    }
    (model,) = configured([method], CLASSIFIERS, given, settings, seed).values()
    graph = data.read()
    with working():
        model.fit(graph).save(output)
    note(*model.summary_, f"Saved {output}.")


@grouped
def predict(
    model_file: ModelFile,
    data: Input,
    output: Output = None,
    device: Annotated[str, Option(help="A PyTorch device, such as cuda.")] = "cpu",
) -> None:
    """Label every node of a graph with a trained model. Needs the neural extra."""
    from nodebits.models.code_classifier import label_columns
    from nodebits.models.saved_model import SavedModel

    check_table_output(output, model_file, *data.files)
    saved = SavedModel(model_file)
    if not hasattr(saved.model, "predict_proba"):
        raise InputError(
            f"{model_file} was not made by train. For its missing labels, use classify."
        )
    import_extra("torch", "neural")
    model, graph = saved.model.set_params(device=device), data.read(saved.nodes.reading)
    with working():
        labels, confidences = label_columns(
            model.classes_, model.predict_proba(graph), model.multi_label_
        )
    write_result([{"id": graph.ids, "label": labels, "confidence": confidences.round(4)}], output)
