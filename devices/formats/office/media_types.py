"""The media types of office files."""

OOXML = "application/vnd.openxmlformats-officedocument"
ODF = "application/vnd.oasis.opendocument"
DOC, XLS, PPT, RTF = "application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint", "text/rtf"
OFFICE_ENCRYPTED = "application/x-ooxml-encrypted"
OLD_POWERPOINT = "application/x-ms-powerpoint-95"
"""PowerPoint 4 and 95, whose format has nothing in common with that of PowerPoint 97."""

FILTERS = {
    f"{OOXML}.wordprocessingml.document": "MS Word 2007 XML",
    f"{OOXML}.spreadsheetml.sheet": "Calc MS Excel 2007 XML",
    f"{OOXML}.presentationml.presentation": "Impress MS PowerPoint 2007 XML",
    f"{ODF}.text": "writer8",
    f"{ODF}.spreadsheet": "calc8",
    f"{ODF}.presentation": "impress8",
    f"{ODF}.graphics": "draw8",
    RTF: "Rich Text Format",
    PPT: "MS PowerPoint 97",
    OLD_POWERPOINT: "PowerPoint 3",
    "application/vnd.ms-excel.sheet.binary.macroEnabled.12": "Calc MS Excel 2007 Binary",
    "application/vnd.ms-visio.drawing": "Visio Document",
    "application/vnd.visio": "Visio Document",
    DOC: "",
    XLS: "",
    "application/vnd.ms-office.flat-xml": "",
    f"{ODF}.flat-xml": "",
    OFFICE_ENCRYPTED: "",
}
"""LibreOffice's import filter for each media type. Where the name is empty, LibreOffice chooses the filter."""
