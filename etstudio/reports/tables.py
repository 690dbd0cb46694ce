"""The JSON's lists as flat records, for CSV and pandas."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from etstudio.analysis.statistics import Stats
from etstudio.analysis.timing import RunChoice
from etstudio.errors import InputError
from etstudio.model.profile import Profile
from etstudio.reports.escaping import spreadsheet_text

Record = dict[str, Any]

# What a null stands for, so that a table has the same columns whatever ran.
_FIELDS = {"time": Stats._fields, "execute": Stats._fields, "source": ("file", "line")}
_NO_TABLES = ("typical_runs",)


def profile_table(profile: Profile, choice: RunChoice, name: str, method: str | None = None) -> list[Record]:
    from etstudio.reports.document import profile_document

    return document_table(profile_document(profile, choice), name, method)


def document_table(document: Mapping[str, Any], name: str, method: str | None = None) -> list[Record]:
    """A list of a report or a diff. Records from inside a method start with its name."""
    methods = [entry for entry in document["methods"] if method in (None, entry["name"])]
    if method is not None and not methods:
        known = ", ".join(entry["name"] for entry in document["methods"])
        raise InputError(f"There is no method {method!r}. Choose from: {known}.")
    tables = {"warnings": [({}, document["warnings"])], "methods": [({}, methods)]}
    for entry in methods:
        for table, owner, rows in _lists(entry, {"method": entry["name"]}):
            tables.setdefault(table, []).append((owner, rows))
    if name not in tables:
        raise InputError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
    records = [
        owner | _flat(row, is_method=name == "methods") for owner, rows in tables[name] for row in rows
    ]
    blank = dict.fromkeys(column for record in records for column in record)
    return [blank | record for record in records]


def csv_text(records: Sequence[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(records[:1])
    writer.writerows(map(_cell, record.values()) for record in records)
    return text.getvalue()


def _lists(entry: Mapping[str, Any], owner: Record) -> Iterator[tuple[str, Record, list[Record]]]:
    for name, value in entry.items():
        if isinstance(value, dict):
            yield from _lists(value, owner)
        elif isinstance(value, list) and name not in _NO_TABLES and _holds_records(value):
            yield name, owner, value
    if "instructions" in entry:
        yield "kernels", owner, []
        for instruction in entry["instructions"]:
            yield "kernels", owner | {"instruction": instruction["id"]}, instruction["kernels"]


def _holds_records(values: list[Any]) -> bool:
    return not values or isinstance(values[0], dict)


def _flat(entry: Mapping[str, Any], is_method: bool, prefix: str = "") -> Record:
    """Lists of names stay lists; lists of records are tables of their own."""
    record: Record = {}
    for name, value in entry.items():
        if value is None and name in _FIELDS:
            value = dict.fromkeys(_FIELDS[name])
        if isinstance(value, dict):
            record |= _flat(value, is_method, f"{prefix}{name}_")
        elif not isinstance(value, list) or not (is_method or name == "kernels"):
            record[prefix + name] = value
    return record


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return spreadsheet_text(value) if isinstance(value, str) else value
