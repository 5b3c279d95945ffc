"""The classify command."""

from typing import Annotated

from typer import Option

from nodebits.cli.options import ModelFile, Output, Seed
from nodebits.cli.output import check_table_output, note, working, write_result
from nodebits.errors import check_choice

TargetType = Annotated[
    str,
    Option(
        help="classes, number, or auto: text and whole numbers with at most 100 values are classes."
    ),
]
SplitColumn = Annotated[
    str | None,
    Option(metavar="COLUMN", help="A node column that says train, validation or test."),
]


def classify(
    model_file: ModelFile,
    output: Output = None,
    target_type: TargetType = "auto",
    split_column: SplitColumn = None,
    seed: Seed = 0,
) -> None:
    """Predict the missing labels or numbers, and say how far to trust them."""
    import numpy as np

    from nodebits.models.catalogue import CLASSIFIERS
    from nodebits.models.label_split import TARGETS, UserSplit, rows_of_kinds
    from nodebits.models.prediction_tables import lines_on_test, prediction_columns
    from nodebits.models.predictor.estimator import Predictor
    from nodebits.models.predictor.kept_inputs import kept_graph
    from nodebits.models.saved_model import SavedModel

    check_choice("--target-type", target_type, TARGETS)
    check_table_output(output, model_file)
    saved = SavedModel(model_file)
    predictor = Predictor(target_type, seed)
    with working():
        graph = kept_graph(saved.nodes, saved.searcher().get_encoder())
        split, graph = UserSplit.take_from(graph, split_column)
        forecast = predictor.fit_forecast(graph, None, split.train, split.validation)
        target, labels = predictor.target_, np.asarray(graph.labels)
        tested = lines_on_test(forecast, labels, split.test, target.classes, target.usual)
        rows = np.setdiff1d(rows_of_kinds(graph, predictor.kinds_), predictor.known_rows_)
        columns = prediction_columns(forecast, rows, target.classes, predictor.multi_label_)
    note(*predictor.summary_, *tested)
    if saved.method in CLASSIFIERS:
        note("These codes were trained on the labels, which flatters the scores. Use predict.")
    note(f"{len(rows):,} nodes had no label{' or were not trained on' if split_column else ''}.")
    write_result([{"id": graph.ids[rows]} | columns], output)
