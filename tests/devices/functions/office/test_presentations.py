import base64

import psutil
import pytest

from oakgall.devices.functions.office.libreoffice import running
from tests.samples import office_objects as made
from tests.samples.files import codes, converted, flat_odf, image, inspected, needs_office, opened, text_of, zip_of
from tests.samples.office_objects import saved_as, slides, text_box

pytestmark = needs_office

PPTX, PPT, ODP = "Impress MS PowerPoint 2007 XML", "MS PowerPoint 97", "impress8"
SLIDE = "ppt/slides/slide1.xml"
SAVED_IN_2011 = """<office:meta xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:date>2011-03-14T09:30:00</dc:date>
    </office:meta>"""


def pptx_with_field(folder, kind, stored):
    field = f'</a:t></a:r><a:fld id="{{0}}" type="{kind}"><a:rPr/><a:t>{stored}</a:t></a:fld><a:r><a:t>'
    return made.with_replaced(saved_as(folder, slides(text_box(["On FIELD."])), PPTX), SLIDE, "FIELD", field)


@pytest.mark.parametrize("kind", ["datetime1", "datetime8", "datetimeFigureOut"])
def test_a_date_in_a_pptx_keeps_its_stored_value(workbench, tmp_path, kind):
    result = converted(workbench, "a", pptx_with_field(tmp_path, kind, "14.03.2011"))
    assert (text_of(workbench, result), codes(result)) == ("On 14.03.2011.", [])


def test_slides_are_numbered_from_the_number_that_the_author_chose(workbench, tmp_path):
    content = pptx_with_field(tmp_path, "slidenum", "#")
    assert text_of(workbench, converted(workbench, "a", content)) == "On 1."
    content = made.with_replaced(
        content, "ppt/presentation.xml", "<p:presentation ", '<p:presentation firstSlideNum="7" '
    )
    assert text_of(workbench, converted(workbench, "a", content)) == "On 7."


@pytest.mark.parametrize("field", ["date", "time", "file-name", "author-name"])
def test_a_field_in_an_odp_keeps_its_stored_value(workbench, tmp_path, field):
    content = saved_as(tmp_path, slides(text_box(["FIELD"])), ODP)
    content = made.with_replaced(content, "content.xml", "FIELD", f"<text:{field}>As saved</text:{field}>")
    assert text_of(workbench, converted(workbench, "a", content)) == "As saved"


def test_a_date_without_a_stored_value_is_the_day_of_saving(workbench):
    content = flat_odf("presentation", f"<draw:page>{text_box(['On <text:date/>.'])}</draw:page>", SAVED_IN_2011)
    result = converted(workbench, "a", content)
    assert (text_of(workbench, result), codes(result)) == ("On 3/14/2011.", [])


@pytest.mark.parametrize("export_filter", [PPT, ODP])
def test_the_automatic_date_of_a_footer_is_the_day_of_saving(workbench, tmp_path, export_filter):
    footer = text_box(["<presentation:date-time/>"]).replace(
        "<draw:frame", '<draw:frame presentation:class="date-time"'
    )
    head = f"""{SAVED_IN_2011}<office:automatic-styles><style:style style:name="d" style:family="drawing-page">
        <style:drawing-page-properties presentation:display-date-time="true"/></style:style></office:automatic-styles>
        <office:master-styles><style:master-page style:name="m">{footer}</style:master-page></office:master-styles>"""
    body = """<presentation:date-time-decl presentation:name="now" presentation:source="current-date"/>
        <draw:page draw:style-name="d" draw:master-page-name="m" presentation:use-date-time-name="now"/>"""
    content = saved_as(tmp_path, flat_odf("presentation", body, head), export_filter)
    assert text_of(workbench, converted(workbench, "a", content)) == "3/14/2011"


@pytest.mark.parametrize("export_filter", [PPTX, PPT, ODP])
def test_text_that_runs_off_a_slide_enlarges_only_that_page(workbench, tmp_path, export_filter):
    lines = [f"Clause{letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
    content = slides(text_box(["Fits"]), text_box(lines, y="12cm"))
    result = converted(workbench, "a", saved_as(tmp_path, content, export_filter))
    assert (text_of(workbench, result), codes(result)) == (" ".join(["Fits", *lines]), [])
    first, second = opened(workbench, result)
    assert second.rect.width == pytest.approx(first.rect.width, abs=0.1) and second.rect.height > first.rect.height
    (last,) = second.search_for(lines[-1])
    assert last.y0 > first.rect.height and not second.get_pixmap(clip=last).is_unicolor


def test_text_that_runs_off_a_slide_is_drawn_after_a_shape_with_a_clip_of_its_own(workbench):
    tile = f"<office:binary-data>{base64.b64encode(image('PNG')).decode()}</office:binary-data>"
    head = f"""<office:styles><draw:fill-image draw:name="tile">{tile}</draw:fill-image></office:styles>
        <office:automatic-styles><style:style style:name="t" style:family="graphic"><style:graphic-properties
        draw:fill="bitmap" draw:fill-image-name="tile"/></style:style></office:automatic-styles>"""
    tiled = '<draw:ellipse draw:style-name="t" svg:width="3cm" svg:height="3cm" svg:x="17cm"/>'
    box = text_box([f"Clause{letter}" for letter in "ABCDEFGHIJKLMNOPQRST"], y="12cm")
    result = converted(workbench, "a", flat_odf("presentation", f"<draw:page>{tiled}{box}</draw:page>", head))
    page = opened(workbench, result)[0]
    assert codes(result) == [] and not page.get_pixmap(clip=page.search_for("ClauseT")[0]).is_unicolor


def test_word_art_in_a_ppt_is_not_missing_text(workbench, tmp_path):
    art = """<draw:custom-shape svg:width="9cm" svg:height="3cm" svg:y="6cm"><text:p>Finish</text:p>
        <draw:enhanced-geometry draw:type="fontwork-plain-text" draw:text-path="true"/></draw:custom-shape>"""
    result = converted(workbench, "a", saved_as(tmp_path, slides(text_box(["Plain"]) + art), PPT))
    assert (text_of(workbench, result), codes(result)) == ("Plain", [])


@pytest.mark.parametrize("export_filter", [PPTX, PPT, ODP])
def test_a_shape_that_is_parked_at_the_edge_of_a_slide_stays_off_its_page(workbench, tmp_path, export_filter):
    parked = text_box(["Confidential"], x="-14.5cm")
    overflowing = text_box([f"Clause{letter}" for letter in "ABCDEFGHIJKLMNOPQRST"], y="12cm")
    content = slides(text_box(["Fits"]), text_box(["Plain"]) + parked, overflowing + parked)
    result = converted(workbench, "a", saved_as(tmp_path, content, export_filter))
    assert codes(result) == ["text-missing"] and "Confidential" in result.findings[0].message
    assert "Confidential" not in text_of(workbench, result) and "ClauseT" in text_of(workbench, result)
    first, second, third = opened(workbench, result)
    assert second.rect == first.rect and third.rect.width == pytest.approx(first.rect.width, abs=0.1)


@pytest.mark.parametrize("export_filter", [PPTX, PPT, ODP])
def test_speaker_notes_stay_private_and_are_named(workbench, tmp_path, export_filter):
    # PowerPoint stores zip archives inside a .ppt file. One near its end must not make the file count as a package.
    theme = zip_of({"theme.xml": "<theme/>"}) if export_filter == PPT else b""
    box = text_box(["Do not mention the price"]).replace(
        "<draw:frame", '<draw:frame presentation:class="notes" presentation:style-name="n"'
    )
    notes = f'<presentation:notes><draw:page-thumbnail presentation:class="page"/>{box}</presentation:notes>'
    content = slides(text_box(["One"]), text_box(["Two"]) + notes)
    result = converted(workbench, "a", saved_as(tmp_path, content, export_filter) + theme)
    assert (text_of(workbench, result), codes(result)) == ("One Two", ["notes-hidden"])
    assert result.findings[0].message.endswith("notes: 2.")


def test_a_threaded_comment_becomes_an_annotation(workbench, tmp_path):
    def post(text):
        return f"<txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody>"

    spaces = f'xmlns="http://schemas.microsoft.com/office/powerpoint/2018/8/main" {made.NAMESPACES}'
    thread = f"""<cmLst {spaces}><cm authorId="a" created="2024-05-06T07:08:09.123">
        <replyLst><reply authorId="b">{post("Yes")}</reply></replyLst>{post("Is this final?")}</cm></cmLst>"""
    authors = f'<authorLst {spaces}><author id="a" name="Ann"/><author id="b" name="Bob"/></authorLst>'
    parts = [("threads", "ppt/comments/modernComment_1.xml", thread), ("authors", "ppt/authors.xml", authors)]
    content = made.with_markup(saved_as(tmp_path, slides(text_box(["One"])), PPTX), SLIDE, "</p:sld>", "", parts)
    page = opened(workbench, converted(workbench, "a", content))[0]
    assert [each.info["content"].splitlines() for each in page.annots()] == [["Ann: Is this final?", "Bob: Yes"]]


def test_a_video_is_not_played(workbench, tmp_path):
    video = """<draw:frame svg:width="4cm" svg:height="3cm">
        <draw:plugin xlink:href="Media/a.avi" draw:mime-type="application/vnd.sun.star.media"/></draw:frame>"""
    members = made.members_of(saved_as(tmp_path, slides(text_box(["Film"])), ODP))
    members["content.xml"] = members["content.xml"].replace(b"<draw:frame", video.encode() + b"<draw:frame", 1)
    assert text_of(workbench, converted(workbench, "a", made.zip_of(members | {"Media/a.avi": b"RIFF"}))) == "Film"
    assert not [each for each in psutil.Process(running({})._process.pid).memory_maps() if "avmediagst" in each.path]


@pytest.mark.parametrize("streams", [["PP40"], ["PowerPoint Document", "PersistentStorage Directory"]])
def test_files_of_powerpoint_4_and_95_go_to_their_own_filter(workbench, streams):
    facts = inspected(workbench, "a.ppt", made.ole_of(dict.fromkeys(streams, b"x"))).facts
    assert (facts["media_type"], facts["route"]) == ("application/x-ms-powerpoint-95", "office")


def test_a_repeated_identifier_or_a_damaged_object_does_not_make_a_file_damaged(workbench, tmp_path):
    content = saved_as(tmp_path, slides(text_box(["One", "Two"])), ODP)
    content = made.with_replaced(content, "content.xml", "<text:p>", '<text:p xml:id="same">')
    damaged = '<draw:frame><draw:object xlink:href="./Object 1"/></draw:frame></draw:page>'
    members = made.members_of(made.with_replaced(content, "content.xml", "</draw:page>", damaged))
    result = converted(workbench, "a", made.zip_of(members | {"Object 1/content.xml": b"<cut"}))
    assert text_of(workbench, result).startswith("One Two")
