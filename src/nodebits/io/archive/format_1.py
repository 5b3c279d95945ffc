"""Turns the manifest of format 1 (nodebits 0.1.0) into that of format 2. The arrays stay.

Format 1 named classes and attributes as the code of that release did. This is the only place
that knows those names.
"""

from typing import Any

_TAG_OF_CLASS = {
    "AdmmQuantiser": "admm",
    "CategoryBlock": "category_column",
    "DescentQuantiser": "bit_descent",
    "FeatureEncoder": "columns",
    "HopMix": "hop_mix",
    "Landmarks": "landmarks",
    "LinearQuantiser": "linear_map",
    "LinkQuantiser": "link_map",
    "NumberBlock": "number_column",
    "Pipeline": "pipeline",
    "PlaneQuantiser": "hyperplanes",
    "Projection": "projection",
    "RingSampler": "ring_sampler",
    "Source": "source",
    "TextBlock": "text_column",
    "TokenBlock": "list_column",
    "VectorBlock": "vector_column",
    "Weighting": "weighting",
}


def migrate(parts: dict[str, Any]) -> dict[str, Any]:
    about, codes = dict(parts["about"]["dict"]), parts["embedding"]["fields"]
    about["method"] = about["method"].lower().removesuffix("classifier")
    about.pop("edges", None)
    # Later files are to be read by the rules that gave this model its ids and columns.
    reading = about.pop("reading")["dict"] | {"rules": 1}
    fitted = {
        "encoder" if name == "pipeline_" else name.removesuffix("_"): _tagged(value)
        for name, value in parts["fitted"]["dict"].items()
    }
    columns = {"codes": codes["data"]}
    nodes = {"codec": _codec(codes), "ids": codes["ids"], "reading": {"dict": reading}}
    if "graph" in parts:
        graph = parts["graph"]["dict"]
        nodes |= {"edges": graph["adjacency"], "directed": graph["directed"]}
        columns |= {"labels": graph["labels"], "kinds": graph["kinds"], "names": parts["names"]}
        columns |= {f"state:{name}": parts.get(name) for name in ("projected", "messages")}
        if graph["features"] is not None:
            attributes = graph["features"]["fields"]["columns"]["dict"]
            columns |= {f"attribute:{name}": values for name, values in attributes.items()}
    nodes["columns"] = {"dict": {name: node for name, node in columns.items() if node is not None}}
    return {"about": {"dict": about}, "fitted": {"dict": fitted}, "nodes": {"dict": nodes}}


def _codec(codes: dict[str, Any]) -> dict[str, Any]:
    tag = {None: "float_codes", 2: "binary_codes"}.get(codes["levels"], "low_bit_codes")
    keys = ("dimensions", "levels") if tag == "low_bit_codes" else ("dimensions",)
    return {"tag": tag, "fields": {key: codes[key] for key in keys}}


def _tagged(node: Any) -> Any:
    """The tree with tags in place of class names. Format 2's keys are format 1's field names."""
    if isinstance(node, list):
        return list(map(_tagged, node))
    if not isinstance(node, dict) or "class" not in node:
        return node
    fields = {key: _tagged(value) for key, value in node["fields"].items()}
    return {"tag": _TAG_OF_CLASS[node["class"]], "fields": fields}
