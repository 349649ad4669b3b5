"""Arranges an invoice's lines: sub-lines under their parents, each with its position and its prices."""

from collections import defaultdict

from .values import Group


def arrange(lines: list[Group], implied_categories: set[str]) -> list[Group]:
    """`implied_categories` are the VAT categories that a line need not name."""
    lines = _nested(lines)
    _settle(lines, implied_categories, prefix="", included=False)
    return lines


def _nested(lines: list[Group]) -> list[Group]:
    """CII lists all lines side by side, in any order, and a sub-line names its parent.

    A line whose parent is missing, or which is its own ancestor, stays at the top and keeps the term `parent`.
    """
    waiting = defaultdict[str, list[Group]](list)
    for line in lines:
        if "parent" in line:
            waiting[line["parent"]].append(line)
    if not waiting:
        return lines
    known = {line.get("id") for line in lines}
    placed = [line for line in lines if "parent" not in line or line["parent"] not in known]
    for line in placed:  # The list grows by each line's parts, which are then visited in turn.
        if parts := waiting.pop(line.get("id", ""), None):
            line["parts"] = parts
            placed += parts
    nested = {id(part) for line in placed for part in line.get("parts", ())}
    for line in placed:
        if id(line) in nested:
            del line["parent"]
    return [line for line in lines if id(line) not in nested]


def _settle(lines: list[Group], implied_categories: set[str], prefix: str, included: bool) -> None:
    """Marks as `uncounted` the amounts that the reader must skip to arrive at the sum of the lines.

    `included` says that the amount of a line above these already contains them.
    """
    # A line's identifier is its position, unless it is a text too long for that column.
    short = all(len(line.get("id", "")) <= 12 for line in lines)
    for number, line in enumerate(lines, 1):
        line["position"] = line.pop("id") if short and "id" in line else f"{prefix}{number}"
        if "name" not in line:  # Plain UBL, unlike EN 16931, lets a description do.
            line["name"] = line.pop("description", "")
        if line.get("id") == line["name"]:
            del line["id"]
        if line.get("category") in implied_categories:
            del line["category"]
        if line.get("status") == "DETAIL" and "parts" not in line:
            del line["status"]
        _settle_prices(line)
        status, parts = line.get("status"), line.get("parts", [])
        if included or status == "INFORMATION" or (status == "GROUP" and not parts):
            line["uncounted"] = True
        # A group's amount is the sum of its parts. So is that of a line in UBL, which has no status.
        is_sum = "amount" in line and status in ("GROUP", None)
        _settle(parts, implied_categories, f"{line['position']}.", included or is_sum)


def _settle_prices(line: Group) -> None:
    """Leaves out the base quantities that go without saying, and gives UBL's list price the place that CII's has."""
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
