"""Finds the records of a mail merge, and gives them one form whether they came as XML, JSON or CSV."""

from collections.abc import Iterator
from typing import Any, cast

from msgspec import Struct

from .....model.failure import Fault
from .....model.xml import Element
from ....formats.templates.manifest import Structure
from ....formats.xml_elements import has_text, invalid_content, local_name, location_of
from .csv_table import CsvRow
from .fields import Fields, field_name, fields_of
from .parsing import Content, parse_json


class Record(Struct, array_like=True):
    number: int
    location: str
    fields: Fields


class RecordBatch(Struct):
    """The records that one task typesets. A deferred batch is stored as JSON."""

    template: str
    total: int
    """The number of records in the whole content."""
    shared: Fields
    """The fields beside the records, which apply to each record that lacks them."""
    records: list[Record]
    language: str = "en"

    def all_fields(self, record: Record, defaults: Fields) -> Fields:
        """Returns a record's fields, with the shared and default ones, by normalized name. A blank one does not win."""
        fields: Fields = {}
        for layer in (defaults, self.shared, record.fields):
            for label, value in layer.items():
                if value not in ("", None) or field_name(label) not in fields:
                    fields[field_name(label)] = "" if value is None else _with_field_names(value)
        return fields


def _with_field_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {field_name(label): _with_field_names(each) for label, each in cast(Fields, value).items()}
    return [_with_field_names(each) for each in cast(list[Any], value)] if isinstance(value, list) else value


def parse_defaults(text: str) -> Fields:
    value = parse_json(text or "{}", "The parameter 'fields'")
    if not isinstance(value, dict):
        raise Fault("bad-parameter", "The parameter 'fields' is not a JSON object.", 'Write {"name": "value"}.')
    return cast(Fields, value)


def read_records(template: str, structure: Structure, value: Any) -> RecordBatch:
    shared, found = _find_records(structure, value)
    records = [Record(number, where, fields) for number, (where, fields) in enumerate(found, 1)]
    if not records:
        raise invalid_content("line 1", "it holds no records")
    # `xml:lang` describes the text, so it is not kept as a field.
    language = (records[0].fields if len(records) == 1 else shared).pop("lang", None) or shared.pop("lang", "en")
    return RecordBatch(template, len(records), shared, records, str(language))


def check_needed_fields(structure: Structure, content: Content, defaults: Fields) -> None:
    """Checks only the first record, which is enough to tell one template's content from another's."""
    if not structure.needs or structure.xslt:
        return
    shared, found = _find_records(structure, content.value)
    where, fields = next(found, ("line 1", dict[str, Any]()))
    present = {field_name(label) for label in (*defaults, *shared, *fields)}
    if missing := [need for need in structure.needs if field_name(need) not in present]:
        raise invalid_content(
            where, f"the field '{missing[0]}' is missing; there are {', '.join(sorted(present)) or 'none'}"
        )


def _find_records(structure: Structure, value: Any) -> tuple[Fields, Iterator[tuple[str, Fields]]]:
    """Returns the fields beside the records, and the location and fields of each record."""
    if structure.syntax == "csv":
        return {}, ((f"line {row.line}", row.cells) for row in cast(list[CsvRow], value))
    if structure.syntax == "xml":
        return _xml_records(structure.records, value)
    if isinstance(value, list):
        return {}, _json_records("$", cast(list[Any], value))
    lists = (key for key in value if isinstance(value[key], list))
    key = next((key for key in lists if field_name(key) == field_name(structure.records)), None)
    if key is None:
        return {}, iter([("$", value)])
    return {label: each for label, each in value.items() if label != key}, _json_records(f"$.{key}", value[key])


def _json_records(path: str, values: list[Any]) -> Iterator[tuple[str, Fields]]:
    for index, value in enumerate(values):
        if not isinstance(value, dict):
            raise invalid_content(f"{path}[{index}]", "a record must be an object")
        yield f"{path}[{index}]", value


def _xml_records(name: str, root: Element) -> tuple[Fields, Iterator[tuple[str, Fields]]]:
    if not name or local_name(root) == name:
        return {}, iter([(location_of(root), fields_of(root))])
    if has_text(root):  # Read as a shared field, this would put the text of all records into each of them.
        raise invalid_content(root, f"there is text outside the <{name}> elements")
    elements = (child for child in root if local_name(child) == name)
    found = (
        (f"line {element.sourceline}, /{local_name(root)}/{name}[{number}]", fields_of(element))
        for number, element in enumerate(elements, 1)
    )
    return fields_of(root, without=name), found
