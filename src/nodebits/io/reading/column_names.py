"""The column names that people give to a graph's tables."""

import re

from nodebits.errors import InputError
from nodebits.graph.table import find_column

LABEL_NAMES = ("label", "labels", "class", "target")
LABEL_FILE_WORDS = ("label", "class", "target", "group", "communit")
_PAIRS = [
    ("source", "target"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source", "destination"),
    ("source", "dest"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("from", "to"),
    ("start", "end"),
    ("citing", "cited"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("follower", "following"),
    ("parent", "child"),
    ("head", "tail"),
    ("user", "friend"),
    ("person", "friend"),
]
_MORE_PAIRS = [
    *(("subject", "object"), ("subj", "obj"), ("caller", "callee"), ("payer", "payee")),
    *(("seller", "buyer"), ("winner", "loser"), ("employee", "manager"), ("ego", "alter")),
    *(
        ("predator", "prey"),
        ("exporter", "importer"),
        ("lender", "borrower"),
        ("regulator", "target"),
    ),
]
_TWINS = {*_PAIRS, *_MORE_PAIRS, ("1", "2"), ("0", "1"), ("a", "b"), ("u", "v"), ("i", "j")}
_TWINS |= {
    ("s", "o"),
    ("h", "t"),
    ("left", "right"),
    ("orig", "dest"),
    ("home", "away"),
    ("first", "second"),
}
TOTALS = ("total", "totals", "grand total", "sum")
RATING_NAMES = {"rating", "ratings", "stars"}
_MEASURES = {
    *RATING_NAMES,
    *("weight", "score", "value", "count", "amount", "price", "cost", "distance", "duration"),
    *(
        "quantity",
        "step",
        "sign",
        "time",
        "timestamp",
        "ts",
        "date",
        "datetime",
        "year",
        "month",
        "day",
    ),
    *("type", "relation", "relationship", "rel", "predicate", "interaction", "label", "selected"),
}
_ACTORS = {
    "user",
    "customer",
    "client",
    "buyer",
    "shopper",
    "member",
    "reader",
    "viewer",
    "listener",
}
_ACTORS |= {"visitor", "reviewer", "author", "actor", "student", "patient", "employee", "person"}
_ITEMS = {
    "item",
    "product",
    "sku",
    "asin",
    "movie",
    "film",
    "book",
    "isbn",
    "song",
    "track",
    "artist",
}
_ITEMS |= {
    "article",
    "paper",
    "video",
    "game",
    "course",
    "business",
    "merchant",
    "group",
    "project",
}
_OWN_HEADERS = (["id", "x_0"], ["id", "rank", "neighbor"], ["id", "label", "confidence"])
_ID_NAMES = {"id", "node", "vertex", "node_name"}
_NOISE = re.compile(r"^(id|node)_|_?(node_?)?id$|_(node|name)$")
_NUMBERED = re.compile(r"(id|node|node_?id|vertex)_?[12ab]")
_ID_SPACE = re.compile(r":(?:START_|END_)?ID\((.+?)\)", re.IGNORECASE)


def named_column(name: str | None, columns: list[str]) -> str | None:
    try:
        return None if name is None else find_column(name, columns, "")
    except InputError:
        return None


def is_own_header(names: list[str]) -> bool:
    """Whether nodebits writes this header: for codes, for neighbours or links, or for labels."""
    return any(names[: len(header)] == header for header in _OWN_HEADERS)


def plain(name: str) -> str:
    """Lower case with underscores, without a graph database's marks: ~from, :START_ID(User)."""
    name = re.sub(r"\(.*\)$", "", re.sub(r"\{.*\}$", "", name.strip())).lower()
    if not re.search(r":(start_|end_)?id$", name):
        name = name.lstrip(":").partition(":")[0]
    return re.sub(r"[\s.-]+", "_", name.rpartition(":")[2].lstrip("~#_ "))


def neo4j_mark(name: str) -> str | None:
    """ID, START_ID or END_ID, if the column has that part in one of Neo4j's import files."""
    found = re.search(r":((START_|END_)?ID)(\(.*\))?(\{.*\})?$", name, re.IGNORECASE)
    return found and found[1].upper()


def words(name: str) -> list[str]:
    """The words of fromAirport, from_airport or protein1."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])", "_", name.partition(":")[0] or name)
    return re.findall(r"[^\W_]+", parted.lower())


def is_measure(name: str) -> bool:
    """Whether a column so named describes an edge, and is no end of it."""
    found = words(name)
    return bool(found) and (found[-1] in _MEASURES or found[0] in ("date", "time", "num", "is"))


def are_twins(first: str, second: str) -> bool:
    """Whether two names differ in one word that tells the ends apart: from_city and to_city."""
    pairs = [pair for pair in zip(words(first), words(second), strict=False) if pair[0] != pair[1]]
    return len(words(first)) == len(words(second)) and len(pairs) == 1 and pairs[0] in _TWINS


def has_end_names(names: list[str]) -> bool:
    """Whether a row holds names of ends that no ids would be, beyond those of ``usual_ends``."""
    stems = list(map(stem, names))
    directions = {word for pair in _PAIRS[:11] for word in pair}
    named = [name for name in names[:50] if len(words(name)) > 1 and directions & {*words(name)}]
    return any({*pair} <= {*stems} for pair in _MORE_PAIRS) or any(
        are_twins(first, second) for first in named for second in named
    )


def stem(name: str) -> str:
    """What a column of ids refers to: "user" for userId."""
    return _NOISE.sub("", plain(name)) or plain(name)


def usual_ends(names: list[str]) -> tuple[int, int] | None:
    """The places of the source and target columns, if their names give them away."""
    if names[:3] == _OWN_HEADERS[1]:
        return 0, 2
    stems = [stem(name) for name in names]
    for source, target in _PAIRS:
        if source in stems and target in stems:
            return stems.index(source), stems.index(target)
    numbered = [place for place, name in enumerate(names) if _NUMBERED.fullmatch(plain(name))]
    if len(numbered) == 2:
        return numbered[0], numbered[1]
    actors, items = ([p for p, s in enumerate(stems) if s in kind] for kind in (_ACTORS, _ITEMS))
    return (actors[0], items[0]) if actors and items else None


def kinds_of_ends(source: str, target: str) -> tuple[str, str] | None:
    """The two kinds of node, if the column names show that there are two."""
    spaces = [_ID_SPACE.search(name) for name in (source, target)]
    if spaces[0] and spaces[1] and spaces[0][1] != spaces[1][1]:
        return spaces[0][1].lower(), spaces[1][1].lower()
    stems = stem(source), stem(target)
    return stems if set(stems) & _ACTORS and set(stems) & _ITEMS else None


def is_actor(name: str) -> bool:
    return stem(name) in _ACTORS


def may_be_two_kinds(source: str, target: str) -> bool:
    """Names such as doctor_id and clinic_id."""
    both_ids = all(plain(name).endswith("id") for name in (source, target))
    first, second = (set(stem(name).split("_")) for name in (source, target))
    return both_ids and not first & second and usual_ends([source, target]) is None


def table_kind(file_name: str, id_column: str, kinds: tuple[str, ...] = ()) -> str | None:
    """The kind of node that a table lists, by its id column or else its file name."""
    space = _ID_SPACE.search(id_column)
    found = [space[1].lower() if space else stem(id_column), *re.findall("[a-z]+", file_name)]
    known = set(kinds) or _ACTORS | _ITEMS
    singulars = [form for word in found for form in (word, word.removesuffix("s"))]
    if kinds == ("user", "item"):  # the usual kinds of ratings, whose items may be movies
        singulars += ["item" for word in singulars if word in _ITEMS]
    return next((word for word in singulars if word in known), None)


def usual_id(names: list[str]) -> int | None:
    places = [place for place, name in enumerate(names) if plain(name) == "id"]
    places += [place for place, name in enumerate(names) if stem(name) in _ID_NAMES]
    return places[0] if places else None
