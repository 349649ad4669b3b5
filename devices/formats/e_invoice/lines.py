"""Arranges an invoice's lines: sub-lines under their parents, each with its position and its prices."""

from collections import defaultdict

from .values import Group


def arrange_lines(lines: list[Group], implied_categories: set[str]) -> list[Group]:
    """Returns the top-level lines. `implied_categories` are the VAT categories that a line need not name."""
    lines = _nest_sub_lines(lines)
    _normalize(lines, implied_categories, prefix="", included=False)
    return lines


def _nest_sub_lines(lines: list[Group]) -> list[Group]:
    """Moves each sub-line under its parent. CII lists all lines flat, in any order, and a sub-line names its parent.

    A line whose parent is missing, or which is its own ancestor, stays at the top and keeps the term `parent`.
    """
    parts_by_parent = defaultdict[str, list[Group]](list)
    for line in lines:
        if "parent" in line:
            parts_by_parent[line["parent"]].append(line)
    if not parts_by_parent:
        return lines
    known = {line.get("id") for line in lines}
    reached = [line for line in lines if "parent" not in line or line["parent"] not in known]
    for line in reached:  # The list grows by each line's parts, which are then visited in turn.
        if parts := parts_by_parent.pop(line.get("id", ""), None):
            line["parts"] = parts
            reached += parts
    nested = {id(part) for line in reached for part in line.get("parts", ())}
    for line in reached:
        if id(line) in nested:
            del line["parent"]
    return [line for line in lines if id(line) not in nested]


def _normalize(lines: list[Group], implied_categories: set[str], prefix: str, included: bool) -> None:
    """Gives each line its position, and marks as `uncounted` the amounts that are no part of the sum of the lines.

    `included` says that the amount of a line above these already contains them.
    """
    # A line's identifier is its position, unless it is a text too long for that column.
    short = all(len(line.get("id", "")) <= 12 for line in lines)
    for number, line in enumerate(lines, 1):
        line["position"] = line.pop("id") if short and "id" in line else f"{prefix}{number}"
        if "name" not in line:  # Plain UBL, unlike EN 16931, allows a description in place of a name.
            line["name"] = line.pop("description", "")
        if line.get("id") == line["name"]:
            del line["id"]
        if line.get("category") in implied_categories:
            del line["category"]
        if line.get("status") == "DETAIL" and "parts" not in line:
            del line["status"]
        _normalize_prices(line)
        status, parts = line.get("status"), line.get("parts", [])
        if included or status == "INFORMATION" or (status == "GROUP" and not parts):
            line["uncounted"] = True
        # A group's amount is the sum of its parts. So is that of a line in UBL, which has no status.
        is_sum = "amount" in line and status in ("GROUP", None)
        _normalize(parts, implied_categories, f"{line['position']}.", included or is_sum)


def _normalize_prices(line: Group) -> None:
    """Removes the base quantities that are implied, and moves UBL's list price to the key that CII's has."""
    if "list-per" in line and line["list-per"] == line.get("per", "1"):
        unit = line.get("per-unit", line.get("unit"))
        if line.get("list-per-unit", unit) == unit:
            del line["list-per"]
            line.pop("list-per-unit", None)
    if line.get("per-unit") == line.get("unit"):
        line.pop("per-unit", None)
    if adjustments := line.get("price-adjustments"):
        if "list-price" not in line and "base" in adjustments[0]:
            line["list-price"] = adjustments[0].pop("base")
        if discounts := [each["amount"] for each in adjustments if "amount" in each and not each.get("charge")]:
            line["price-discount"] = "\n".join(discounts)
