"""The classify command."""

from nodebits.cli.options import ModelFile, Output, Seed
from nodebits.cli.output import check_table_output, note, working, write_result


def classify(model_file: ModelFile, output: Output = None, seed: Seed = 0) -> None:
    """Predict the missing labels from the labelled nodes' codes."""
    import numpy as np

    from nodebits.models.code_classifier import classify
    from nodebits.models.saved_model import SavedModel

    check_table_output(output, model_file)
    saved = SavedModel(model_file)
    with working():
        predictions = classify(saved.embedding, saved.nodes.graph.labels, seed)
    scores = 100 * np.array(predictions.micro_f1)
    note(
        f"Trained on {predictions.trained_on:,} labelled nodes. Cross-validated micro-F1: "
        f"{scores.mean():.1f} ± {scores.std():.1f} over {len(scores)} folds.",
        f"{len(predictions.ids):,} nodes had no label.",
    )
    write_result([predictions.columns()], output)
