"""Repairs of the zip archive around a document, for what other programs accept and LibreOffice refuses."""

from lxml import etree

from ...formats.office.package import Package

_CONTENT_TYPES = "[Content_Types].xml"
_DEFAULT_TYPES = (
    b'<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    b'<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    b'<Default Extension="xml" ContentType="application/xml"/></Types>'
)
_MANIFEST = "META-INF/manifest.xml"
_IN_MANIFEST = "{urn:oasis:names:tc:opendocument:xmlns:manifest:1.0}"


def repair_container(package: Package) -> None:
    _remove_signatures(package)
    if _MANIFEST in package:
        _complete_manifest(package)
    elif _CONTENT_TYPES not in package and package.relationships(""):
        _repair_member_names(package)


def _remove_signatures(package: Package) -> None:
    """LibreOffice verifies a signature as it loads the file, and crashes where its certificate store is incomplete."""
    for name in package.names(r"_xmlsignatures/.*|META-INF/\w*signatures\.xml"):
        package.remove(name)


def _repair_member_names(package: Package) -> None:
    """Some programs write the names in lower case, which the format allows, or leave out the list of content types."""
    stored = {name.lower(): name for name in package.names()}
    targets = (each.target for name in stored.values() for each in package.relationships(name) if not each.external)
    for name in {_CONTENT_TYPES, *targets}:
        if name not in package and name.lower() in stored:
            package.write(name, package.read(stored[name.lower()]))
            package.remove(stored.pop(name.lower()))
    if _CONTENT_TYPES not in package:
        package.write(_CONTENT_TYPES, _DEFAULT_TYPES)


def _complete_manifest(package: Package) -> None:
    """Programs that fill an OpenDocument template add pictures, or leave files behind, without listing them."""
    manifest = package.xml(_MANIFEST)
    listed = {entry.get(f"{_IN_MANIFEST}full-path") for entry in manifest}
    unlisted = [name for name in package.names(r"(?!mimetype$|META-INF/).*[^/]") if name not in listed]
    for name in unlisted:
        attributes = {f"{_IN_MANIFEST}full-path": name, f"{_IN_MANIFEST}media-type": ""}
        etree.SubElement(manifest, f"{_IN_MANIFEST}file-entry", attributes)
    if unlisted:
        package.write(_MANIFEST, manifest)
