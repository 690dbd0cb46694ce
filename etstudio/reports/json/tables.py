"""The JSON's lists as flat records, for CSV and pandas."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from etstudio.analysis.statistics import Stats
from etstudio.analysis.timing import RunChoice
from etstudio.model.profile import Profile
from etstudio.util.errors import InputError
from etstudio.util.escaping import spreadsheet_text

Record = dict[str, Any]

# What a null stands for, so that a table has the same columns whatever ran.
_FIELDS = {
    "time": Stats._fields,
    "execute": Stats._fields,
    "source": ("file", "line"),
    "fallback": ("kind", "reason", "cure", "is_inferred"),
}
_NO_TABLES = ("typical_runs", "accuracy_suspects", "value")  # lists of plain values


def profile_table(profile: Profile, choice: RunChoice, name: str, method: str | None = None) -> list[Record]:
    from etstudio.reports.json.profile import profile_document

    return document_table(profile_document(profile, choice), name, method)


def document_table(document: Mapping[str, Any], name: str, method: str | None = None) -> list[Record]:
    """A list of a report or a diff. Records from inside a method start with its name."""
    methods = [entry for entry in document["methods"] if method in (None, entry["name"])]
    if method is not None and not methods:
        known = ", ".join(entry["name"] for entry in document["methods"])
        raise InputError(f"There is no method {method!r}. Choose from: {known}.")
    tables: dict[str, list[tuple[Record, list[Record]]]]  # by name: each part's placing columns and rows
    tables = {"warnings": [({}, document["warnings"])], "methods": [({}, methods)]}
    if program := document.get("program"):
        tables["weights"] = [({}, [own for own in program["weights"] if method in (None, *own["methods"])])]
    for entry in methods:
        for table, owner, rows in _lists(entry):
            tables.setdefault(table, []).append((owner, rows))
    if name not in tables:
        raise InputError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
    records = [owner | _flat(row) for owner, rows in tables[name] for row in rows]
    columns = dict.fromkeys(chain.from_iterable(records))
    lists = [(column, value) for record in records for column, value in record.items() if type(value) is list]
    for column, value in lists:  # A list of names stays; a list of records is another table.
        if name == "methods" or column == "kernels" or (value and isinstance(value[0], dict)):
            columns.pop(column, None)
    return [{column: record.get(column) for column in columns} for record in records]


def csv_text(records: Sequence[Record], empty_headings: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, records[0] if records else empty_headings.split()))
    writer.writerows(map(_cell, record.values()) for record in records)
    return text.getvalue()


def _lists(method: Mapping[str, Any]) -> Iterator[tuple[str, Record, list[Record]]]:
    """Each table's name, the columns that place its rows, and the rows."""
    owner = {"method": method["name"]}
    for name, value in _flat(method).items():
        if isinstance(value, list) and name not in _NO_TABLES:
            yield name, owner, value
    if "instructions" in method:
        yield "kernels", owner, []
        for instruction in method["instructions"]:
            yield "kernels", owner | {"instruction": instruction["id"]}, instruction["kernels"]


def _flat(entry: Mapping[str, Any], prefix: str = "") -> Record:
    record: Record = {}
    for name, value in entry.items():
        if value is None and name in _FIELDS:
            value = dict.fromkeys(_FIELDS[name])
        if isinstance(value, dict):
            record |= _flat(value, f"{prefix}{name}_")
        else:
            record[prefix + name] = value
    return record


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return spreadsheet_text(value) if isinstance(value, str) else value
