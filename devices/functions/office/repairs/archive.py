"""Repairs errors in the zip archive of a file that other programs accept and LibreOffice refuses."""

from lxml import etree

from ....formats.office.markup import CONTENT_TYPE, MANIFEST, ODF_MANIFEST, OOXML_CONTENT_TYPES
from ....formats.office.package import Package


def repair_archive(package: Package) -> None:
    # LibreOffice verifies a signature as it loads the file, and crashes if its certificate store is incomplete.
    for name in package.names(r"_xmlsignatures/.*|META-INF/\w*signatures\.xml"):
        package.remove(name)
    if ODF_MANIFEST in package:
        _complete_manifest(package)
    elif OOXML_CONTENT_TYPES not in package and package.related("", even_missing=True):
        _repair_member_names(package)


def _repair_member_names(package: Package) -> None:
    # Some programs write the names in lower case, which the format allows, or leave out the list of content types.
    stored = {name.lower(): name for name in package.names()}
    targets = (target for name in stored.values() for target in package.related(name, even_missing=True).values())
    for name in {OOXML_CONTENT_TYPES, *targets}:
        if name not in package and name.lower() in stored:
            package.write(name, package.read(stored[name.lower()]))
            package.remove(stored.pop(name.lower()))
    if OOXML_CONTENT_TYPES not in package:
        types = {"rels": "application/vnd.openxmlformats-package.relationships+xml", "xml": "application/xml"}
        defaults = (CONTENT_TYPE.Default(Extension=key, ContentType=value) for key, value in types.items())
        package.write(OOXML_CONTENT_TYPES, CONTENT_TYPE.Types(*defaults))


def _complete_manifest(package: Package) -> None:
    """Lists the members that are missing from the manifest, such as pictures that a template filler added."""
    manifest = package.xml(ODF_MANIFEST)
    listed = {entry.get(f"{MANIFEST}full-path") for entry in manifest}
    unlisted = [name for name in package.names(r"(?!mimetype$|META-INF/).*[^/]") if name not in listed]
    for name in unlisted:
        attributes = {f"{MANIFEST}full-path": name, f"{MANIFEST}media-type": ""}
        etree.SubElement(manifest, f"{MANIFEST}file-entry", attributes)
    if unlisted:
        package.write(ODF_MANIFEST, manifest)
