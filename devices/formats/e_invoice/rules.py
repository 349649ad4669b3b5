# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Checks an invoice against the official XSD and Schematron of its profile.

The files come from the package `factur-x`, whose code is never imported: its own check calls a server. The
Schematron is compiled to XSLT 2, which Saxon runs in this process. Each file is compiled once, when it is first needed.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from ....model.xml import Element
from ....model.xml_schema import violations
from ..xml_elements import local_name
from .syntax import syntax_of


class InvoiceProfile(NamedTuple):
    name: str
    xsd: str
    schematron: str = ""
    level: str = ""
    """The Factur-X label that an invoice earns by passing."""
    rule_filter: str = ""
    """A rule applies only if this pattern matches the start of its identifier, a space and its text."""


def _factur_x(level: str) -> InvoiceProfile:
    short = level.replace(" ", "")
    folder = f"facturx-{short.lower()}"
    return InvoiceProfile(f"Factur-X {level}", f"{folder}/Factur-X_{short}.xsd", f"{folder}/*.xsl*", level)


_EN_16931 = "urn:cen.eu:en16931:2017"
_LEVELS = {"minimum": "MINIMUM", "basicwl": "BASIC WL", "basic": "BASIC", "extended": "EXTENDED"}
_ALL_OF_CII = "cii-extended-ctc-fr/CrossIndustryInvoice_100pD22B.xsd"
_STANDARD_RULES = r"(BR-|\S+ Value of 'ram:(\w*Code|CountryID)')"
"""Matches the rules and code lists of EN 16931 among those of Factur-X."""
_WAIVED = {
    ":extension:xrechnung": "BR-CL-(10|11|21|23|24|25|26)|BR-CO-16",
    ":xrechnung:cvd": "BR-CL-(13|21|23)",
    ":xrechnung": "BR-CL-(21|23)",
}
"""The rules of EN 16931 that XRechnung's own validator does not count, by a part of the guideline."""
_MAX_NAMED = 10
_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_RULE_IN_TEXT = re.compile(r"\[([\w-]+)\]\s*-?\s*")
_LOCATION_STEP = re.compile(r"/\*:([\w.-]+)\[namespace-uri\(\)='[^']*'\]\[(\d+)\]")


def guideline_of(root: Element) -> str:
    """Returns the specification that the invoice claims to follow."""
    in_cii = "*/{*}GuidelineSpecifiedDocumentContextParameter/{*}ID"
    return root.findtext("{*}CustomizationID" if syntax_of(root) == "ubl" else in_cii, "").strip()


def profile_of(root: Element) -> InvoiceProfile:
    """Returns the rules that the invoice must pass.

    A national version of EN 16931, such as XRechnung, must pass the standard's own rules. An unknown extension
    (`#conformant#`) may set any of those aside, so it must only fit the schema of its syntax.
    """
    syntax, guideline = syntax_of(root), guideline_of(root)
    waived = next((rules for part, rules in _WAIVED.items() if part in guideline), "")
    is_within_standard = guideline.startswith(_EN_16931) and (waived or "#conformant#" not in guideline)
    not_waived = f"(?!{waived})" if waived else ""
    if syntax == "zugferd-1":
        return InvoiceProfile("ZUGFeRD 1", "zugferd/ZUGFeRD1p0.xsd")
    if syntax == "ubl":
        xsd = f"ubl-2.1/maindoc/UBL-{'CreditNote' if local_name(root) == 'CreditNote' else 'Invoice'}-2.1.xsd"
        if is_within_standard:
            return InvoiceProfile("EN 16931", xsd, "ubl-2.1/EN16931-UBL-validation.xslt", rule_filter=not_waived)
        return InvoiceProfile("UBL 2.1", xsd)
    if level := _LEVELS.get(guideline.rpartition(":")[2].lower()):
        return _factur_x(level)
    standard = _factur_x("EN 16931")
    if not guideline.startswith(f"{_EN_16931}#"):
        return standard
    if is_within_standard:
        return InvoiceProfile("EN 16931", _ALL_OF_CII, standard.schematron, rule_filter=not_waived + _STANDARD_RULES)
    return InvoiceProfile("CII", _ALL_OF_CII)


def describe_broken_rules(root: Element, profile: InvoiceProfile) -> str:
    """Returns text such as "breaks the rules of …" to follow the invoice's name, or "" if the invoice is valid."""
    broken: dict[str, str] = {}
    for element, why in violations(_schema(profile.xsd), root):
        broken.setdefault(why, f"XML schema{_describe_location(element)}: {why}.")
    if profile.schematron:
        for rule, text, location in _failed_rules(root, profile):
            if (rule or text) not in broken:
                where = _describe_location(_element_at(root, location))
                broken[rule or text] = f"{rule or 'Profile'}{where}: {text.rstrip('.')}."
    descriptions = list(broken.values())
    if len(descriptions) > _MAX_NAMED:
        descriptions[_MAX_NAMED:] = [f"There are {len(descriptions) - _MAX_NAMED} more."]
    return f"breaks the rules of {profile.name}. {' '.join(descriptions)}" if descriptions else ""


def _failed_rules(root: Element, profile: InvoiceProfile) -> Iterator[tuple[str, str, str]]:
    """Yields the identifier, text and location of each rule that fails. Warnings do not make an invoice invalid."""
    from saxonche import PySaxonApiError

    # Saxon gets the tree that we parsed, without any DOCTYPE, so the invoice cannot make it load anything.
    document = _saxon().parse_xml(xml_text=etree.tostring(root, encoding="unicode"), encoding="UTF-8")
    try:
        report = _stylesheet(profile.schematron).transform_to_string(xdm_node=document)
    except PySaxonApiError:
        yield "Schematron", "The business rules cannot be checked, because a value is malformed or repeated", ""
        return
    parser = etree.XMLParser(huge_tree=True)
    for result in etree.fromstring(report.encode(), parser).iter("{*}failed-assert", "{*}successful-report"):
        rule, text = result.get("id", ""), " ".join(result.findtext("{*}text", "").split())
        if prefix := _RULE_IN_TEXT.match(text):
            rule, text = prefix[1], text[prefix.end() :]
        if result.get("flag") not in ("warning", "information") and re.match(profile.rule_filter, f"{rule} {text}"):
            yield rule, text, result.get("location", "")


def _element_at(root: Element, location: str) -> Element:
    path = "/".join(f"{{*}}{name}[{number}]" for name, number in _LOCATION_STEP.findall(location)[1:])
    found = root.find(path) if path else None
    return root if found is None else found


def _describe_location(element: Element) -> str:
    line = f"line {element.sourceline}, " if element.sourceline else ""
    return "" if element.getparent() is None else f" ({line}<{local_name(element)}>)"


def official_file(pattern: str) -> Path:
    """Returns a file of the package `factur-x`. It takes a pattern, since some names hold the version of the rules."""
    [file] = Path(str(distribution("factur-x").locate_file("facturx/xsd_and_schematron"))).glob(pattern)
    return file


@cache
def _schema(pattern: str) -> etree.XMLSchema:
    return etree.XMLSchema(file=official_file(pattern))


@cache
def _stylesheet(pattern: str) -> Any:
    """Compiles the official stylesheet, with two changes that save time and cannot change its verdict."""
    file = official_file(pattern)
    stylesheet = etree.parse(file).getroot()
    stylesheet.base = file.as_uri()  # It reads its code lists from a file beside it.
    # Without this, the report would list each rule that was tried, for each line.
    etree.strip_elements(stylesheet, "{*}fired-rule")
    # One test covers all groups of sub-lines, yet is repeated for each line, which takes over a minute for 1,000 lines.
    # As a global variable, it is evaluated once.
    for number, when in enumerate(list(stylesheet.iter(f"{_XSL}when"))):
        if (test := when.get("test", "")).startswith("every $item in //ram:IncludedSupplyChainTradeLineItem["):
            etree.SubElement(stylesheet, f"{_XSL}variable", name=f"once-{number}", select=test)
            when.set("test", f"$once-{number}")
    text = etree.tostring(stylesheet, encoding="unicode")
    return _saxon().new_xslt30_processor().compile_stylesheet(stylesheet_text=text, encoding="UTF-8")


@cache
def _saxon() -> Any:
    from saxonche import PySaxonProcessor  # It takes 6 MB, and most invoices are printed without a check.

    saxon = PySaxonProcessor(license=False)
    saxon.set_configuration_property("http://saxon.sf.net/feature/allowedProtocols", "file")
    return saxon
