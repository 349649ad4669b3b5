"""The records of a mail merge, alike whether they came as XML, JSON or CSV."""

from collections.abc import Iterator
from typing import Any, cast

from msgspec import Struct

from .....model.failure import Fault
from .....model.xml import Element
from ....formats.templates.manifest import Structure
from ....formats.xml_elements import has_text, local, misfit, place
from ..readers.fields import field_name, fields_of
from .csv_table import Row
from .parsing import Content, parse_json

Fields = dict[str, Any]


class Record(Struct, array_like=True):
    number: int
    where: str
    fields: Fields


class Share(Struct):
    """Records that one task typesets."""

    template: str
    total: int
    """The records of the whole content."""
    shared: Fields
    """What stands beside the records, for each that lacks it."""
    records: list[Record]
    language: str = "en"

    def complete(self, record: Record, defaults: Fields) -> Fields:
        """A record under its field names. A blank cell yields to a shared value."""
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


def split(template: str, structure: Structure, value: Any) -> Share:
    shared, found = _find(structure, value)
    records = [Record(number, where, fields) for number, (where, fields) in enumerate(found, 1)]
    if not records:
        raise misfit("line 1", "it holds no records")
    # `xml:lang` is about the text, and is no field of it.
    language = (records[0].fields if len(records) == 1 else shared).pop("lang", None) or shared.pop("lang", "en")
    return Share(template, len(records), shared, records, str(language))


def check_needs(structure: Structure, content: Content, defaults: Fields) -> None:
    """Judged by the first record, which is enough to tell one template's content from another's."""
    if not structure.needs or structure.xslt:
        return
    shared, found = _find(structure, content.value)
    where, fields = next(found, ("line 1", dict[str, Any]()))
    present = {field_name(label) for label in (*defaults, *shared, *fields)}
    if missing := [need for need in structure.needs if field_name(need) not in present]:
        raise misfit(where, f"the field '{missing[0]}' is missing; there are {', '.join(sorted(present)) or 'none'}")


def _find(structure: Structure, value: Any) -> tuple[Fields, Iterator[tuple[str, Fields]]]:
    """What stands beside the records, and each record's place and fields."""
    if structure.syntax == "csv":
        return {}, ((f"line {row.line}", row.cells) for row in cast(list[Row], value))
    if structure.syntax == "xml":
        return _in_xml(structure.records, value)
    if isinstance(value, list):
        return {}, _objects("$", cast(list[Any], value))
    lists = (key for key in value if isinstance(value[key], list))
    key = next((key for key in lists if field_name(key) == field_name(structure.records)), None)
    if key is None:
        return {}, iter([("$", value)])
    return {label: each for label, each in value.items() if label != key}, _objects(f"$.{key}", value[key])


def _objects(path: str, values: list[Any]) -> Iterator[tuple[str, Fields]]:
    for index, value in enumerate(values):
        if not isinstance(value, dict):
            raise misfit(f"{path}[{index}]", "a record must be an object")
        yield f"{path}[{index}]", value


def _in_xml(name: str, root: Element) -> tuple[Fields, Iterator[tuple[str, Fields]]]:
    if not name or local(root) == name:
        return {}, iter([(place(root), fields_of(root))])
    if has_text(root):  # As a field, it would put the text of all records into each.
        raise misfit(place(root), f"there is text outside the <{name}> elements")
    elements = (child for child in root if local(child) == name)
    found = (
        (f"line {element.sourceline}, /{local(root)}/{name}[{number}]", fields_of(element))
        for number, element in enumerate(elements, 1)
    )
    return fields_of(root, without=name), found
