"""The commands of the supervised models: train and predict."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.classify import SplitColumn, TargetType
from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, Output, Seed, Settings, configured, grouped
from nodebits.cli.output import check_model_output, check_table_output, note, working, write_result
from nodebits.errors import InputError, check_choice, import_extra

Device = Annotated[str | None, Option(help="A PyTorch device, such as cuda. Default: cpu.")]


@grouped
def train(
    output: Annotated[Path, Option("-o", "--output", help="Where to save the model.")],
    data: Input,
    method: Annotated[
        str, Option(help="trees, or hierarchical or graphsage, which need the neural extra.")
    ] = "hierarchical",
    target_type: TargetType = "auto",
    split_column: SplitColumn = None,
    depth: Annotated[int | None, Option(help="How many rings or layers.")] = None,
    aggregator: Annotated[str | None, Option(help="mean or gcn.")] = None,
    hidden: Annotated[int | None, Option(help="The network's width, and a code's length.")] = None,
    binary: Annotated[bool, Option("--binary", help="Save codes as bits, not floats.")] = False,
    device: Device = None,
    settings: Settings = None,
    seed: Seed = 0,
) -> None:
    """Train a model on the labelled nodes, say how good it is, and save it for predict."""
    from nodebits.models.catalogue import CLASSIFIERS
    from nodebits.models.label_split import TARGETS, UserSplit
    from nodebits.models.prediction_tables import lines_on_test

    check_choice("--target-type", target_type, TARGETS)
    check_model_output(output, *data.files)
    given = {
        "target": target_type,
        "depth": depth,
        "aggregator": aggregator,
        "hidden": hidden,
        "binary": binary or None,
        "device": device,
    }
    (model,) = configured([method], CLASSIFIERS, given, settings, seed).values()
    if "device" in model.get_params():
        import_extra("torch", "neural")
    split, graph = UserSplit.take_from(with_column(data, split_column).read(), split_column)
    with working():
        model.fit(graph, train=split.train, validation=split.validation).save(output)
        tested, target = [], model.target_
        if split.test.any() and graph.labels is not None:
            forecast = model.forecast(graph)
            tested = lines_on_test(forecast, graph.labels, split.test, target.classes, target.usual)
    note(*model.summary_, *tested, f"Saved {output}.")


def with_column(data: Input, column: str | None) -> Input:
    """The same input, of which this column is read whatever is included or excluded."""
    if column is None:
        return data
    excluded = [name for name in data.exclude or () if name != column]
    return replace(data, include=data.include and [*data.include, column], exclude=excluded or None)


@grouped
def predict(
    model_file: ModelFile, data: Input, output: Output = None, device: Device = None
) -> None:
    """Label every node of a graph, with a model that train saved."""
    from nodebits.graph.labels import labelled_rows
    from nodebits.models.catalogue import CLASSIFIERS
    from nodebits.models.label_split import kinds_of, rows_of_kinds
    from nodebits.models.prediction_tables import prediction_columns
    from nodebits.models.saved_model import SavedModel

    check_table_output(output, model_file, *data.files)
    saved = SavedModel(model_file)
    if saved.method not in CLASSIFIERS:
        raise InputError(
            f"{model_file} was not made by train. For its missing labels, use classify."
        )
    if saved.has_codes:
        import_extra("torch", "neural")
        model, reading = saved.model.set_params(device=device or "cpu"), saved.nodes.reading
        labels = saved.nodes.column("labels")
        kinds = None if labels is None else kinds_of(saved.nodes.graph, labelled_rows(labels))
    else:
        model, reading, kinds = saved.predictor, saved.predictor.reading_, saved.predictor.kinds_
    graph = data.read(reading, whole_graph=True)
    with working():
        rows = rows_of_kinds(graph, kinds)
        columns = prediction_columns(
            model.forecast(graph), rows, model.classes_, model.multi_label_
        )
    write_result([{"id": graph.ids[rows]} | columns], output)
