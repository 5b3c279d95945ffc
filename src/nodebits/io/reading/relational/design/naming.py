"""What the names of tables and columns say about keys, in any style: AlbumId, album_id, albumid."""

import re

from nodebits.io.reading.column_names import words

_KEY_WORDS = (
    "id",
    "uuid",
    "guid",
    "key",
    "code",
    "no",
    "nr",
    "num",
    "number",
    "fk",
    "pk",
    "sk",
    "ref",
)
_TABLE_NOISE = {"tbl", "dim", "fact", "stg", "raw", "dataset", "table", "data", "export"}
_IRREGULAR = {"people": "person", "children": "child", "vertices": "vertex", "staff": "staff"}
_STAFF = ("employee", "staff", "worker", "agent")
_PEOPLE = ("user", "person", "member", "account", "customer", "employee", "staff", "profile")
_SUPERIORS = ("reportsto", "manager", "managedby", "mgr", "boss", "supervisor", "mentor")
_STAFF_ROLES = ("rep", "representative", "salesperson", "salesman", "clerk", "cashier", "emp")
_PERSON_ROLES = (
    *("owner", "author", "creator", "editor", "assignee", "assignedto", "reporter", "reviewer"),
    *("createdby", "updatedby", "modifiedby", "approvedby", "postedby", "referredby", "referrer"),
    *("sender", "receiver", "recipient", "buyer", "seller", "payer", "payee", "caller", "callee"),
    *("follower", "followee", "followed", "following", "friend", "host", "guest", "spouse"),
)
_POINTERS = (
    *("source", "target", "src", "dst", "from", "to", "origin", "destination", "parent", "child"),
    *("ref", "reference", "fk", "link", "linked", "other", "related", "item", "object", "entity"),
    *("subject", "node", "thing"),
)
_RELATION_WORDS = {
    *("edge", "link", "relation", "relationship", "rating", "like", "follow", "vote", "view"),
    *("click", "friendship", "membership", "enrollment", "enrolment", "citation", "interaction"),
    *("line", "lineitem", "detail", "assignment"),
}


def compact(name: str) -> str:
    return "".join(words(name))


def kind_name(table: str) -> str:
    """The table's name in lower case, without the marks that ids and column names use."""
    return re.sub(r"[\s.:-]+", "_", table.strip().lower()) or "_"


def singulars(word: str) -> set[str]:
    """Every form that the singular may have: "movies" and "cities" end alike."""
    forms = {word, _IRREGULAR.get(word, word), word.removesuffix("s"), word.removesuffix("es")}
    return {form for form in forms | {re.sub("ies$", "y", word)} if form}


def table_nouns(table: str) -> set[str]:
    """What a column may call one of the table's rows: "order" for tbl_Orders."""
    own = words(table.rpartition(".")[2])
    return singulars("".join([word for word in own if word not in _TABLE_NOISE] or own))


def key_stem(column: str) -> str | None:
    """ "album" for AlbumId or id_album, "" for id, and None for a name that is no key's."""
    own = words(column)
    if own and own[-1].isdecimal():
        own = own[:-1]
    if own and own[-1].rstrip("0123456789") in _KEY_WORDS:
        return "".join(own[:-1])
    if own and own[0] in ("id", "fk"):
        return "".join(own[1:])
    return own[0][:-2] if len(own) == 1 and own[0].endswith("id") else None


def subject(column: str) -> str:
    """What a column is about, whether or not it is named as a key."""
    return key_stem(column) or compact(column)


def is_named_as_id(column: str) -> bool:
    """Stricter than ``key_stem``: not postal_code, phone_number or paid."""
    own = words(column)
    return bool(own) and (
        "id" in (own[0], own[-1]) or re.fullmatch(r".{4,}id", own[-1]) is not None
    )


def closeness(column: str, table: str, key: str) -> int:
    """How many letters of a column's name point to a table with this key. 0 if none do."""
    about, whole = subject(column).rstrip("0123456789"), compact(column)
    is_key = key_stem(column) is not None
    nouns = table_nouns(table)
    found = [len(n) for n in nouns if about == n or (is_key and len(n) > 2 and about.endswith(n))]
    found += [len(noun) + 1 for noun in nouns if whole == noun + compact(key)]
    if compact(key) not in (*_KEY_WORDS, "name", "title") and whole.endswith(compact(key)):
        found.append(len(subject(key)))
    return max(found, default=0)


def role_tables(column: str, own_table: str, tables: list[str]) -> list[str]:
    """The tables that a column named after a role, such as ReportsTo or OwnerId, may point to."""
    about = subject(column)

    def named(nouns: tuple[str, ...]) -> list[str]:
        return [t for t in tables if any(n.endswith(nouns) for n in table_nouns(t))]

    if about.endswith(_SUPERIORS):
        return named(_STAFF) or named(_PEOPLE) or [t for t in tables if t == own_table]
    if about.endswith(_STAFF_ROLES):
        return named(_STAFF) or named(("user",))
    if is_person(column):
        return named(_PEOPLE)
    if about in ("parent", "replyto", "inreplyto") and own_table in tables:
        return [own_table]
    # Shortened names: cust_id for customers, and shipVia for shippers.
    short = about.removesuffix("via") if about.endswith("via") else key_stem(column) or ""
    longer = (t for t in tables if any(noun.startswith(short) for noun in table_nouns(t)))
    return (
        list(longer) if len(short) > 2 and (about.endswith("via") or is_named_as_id(column)) else []
    )


def is_person(column: str) -> bool:
    return subject(column) in ("user", "person") or subject(column).endswith(_PERSON_ROLES)


def is_pointer(column: str) -> bool:
    """Whether a name says that the column points somewhere, and not where."""
    about = subject(column)
    is_role = about.endswith((*_SUPERIORS, *_PERSON_ROLES))
    return is_named_as_id(column) and (about in _POINTERS or is_role)


def sounds_like_relation(table: str, ends: list[str]) -> bool:
    """True of order_items between orders and products, and of ratings. False of sales."""
    nouns = {noun for end in ends for noun in table_nouns(end)}
    is_after_end = any(noun in compact(table) for noun in nouns)
    return is_after_end or any(singulars(word) & _RELATION_WORDS for word in words(table))


def name_columns(table: str, columns: list[str]) -> list[str]:
    """The columns that say what a row is called."""
    by_name = {compact(column): column for column in reversed(columns)}
    nouns = sorted(table_nouns(table))
    usual = [
        *(["name"], *([noun + "name"] for noun in nouns), ["fullname"], ["displayname"]),
        *(["companyname"], ["firstname", "lastname"], ["givenname", "familyname"], ["username"]),
        *(["title"], *([noun + "title"] for noun in nouns)),
    ]
    found = next((names for names in usual if all(name in by_name for name in names)), [])
    return [by_name[name] for name in found]
