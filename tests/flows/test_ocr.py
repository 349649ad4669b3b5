"""`ocr` and `text`, over HTTP on the default topology."""

import re
import shlex

import pymupdf
import pytest
from PIL import Image

from oakgall.devices.functions.ocr import tessdata
from tests.devices.functions.ocr import scans
from tests.devices.functions.ocr.scans import ENGLISH, GERMAN, encoded, mupdf_text, picture, scan, words
from tests.paths import DOCS
from tests.verapdf import needs_verapdf, violations


def only_file(cluster, job):
    assert job["state"] == "succeeded", job["error"]
    [file] = job["files"]
    return cluster.download(file)


def test_the_pages_of_a_scan_are_read_and_its_digital_page_is_left_alone(cluster):
    pdf = scan(picture(), Image.new("L", (800, 800), 255), picture().rotate(180))
    pdf.insert_pdf(scans.typeset(GERMAN).parent)
    job = cluster.run("ocr", ("log.pdf", pdf.tobytes(deflate=True)))
    pages = mupdf_text(only_file(cluster, job)).split("\f")
    assert list(map(words, pages)) == [words(ENGLISH), [], words(ENGLISH), words(GERMAN)]
    assert (job["files"][0]["name"], job["findings"]) == ("log.pdf", [])
    assert 0.9 < job["files"][0]["facts"]["confidence"] <= 1


def test_a_multi_page_tiff_in_two_languages(cluster):
    first, second = (picture(text).point(lambda grey: 255 * (grey > 128), "1") for text in (ENGLISH, GERMAN))
    tiff = encoded(first, "TIFF", save_all=True, append_images=[second], compression="group4", dpi=(300, 300))
    text = mupdf_text(only_file(cluster, cluster.run("ocr", ("fax.tif", tiff), language="deu+eng")))
    assert scans.likeness(text, f"{ENGLISH} {GERMAN}") > 0.97


@pytest.mark.parametrize(("orientation", "stored"), [(6, "ROTATE_90"), (3, "ROTATE_180"), (2, "FLIP_LEFT_RIGHT")])
def test_a_phone_photo_is_read_the_way_its_exif_says_and_not_encoded_again(cluster, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = encoded(picture().convert("RGB").transpose(Image.Transpose[stored]), "JPEG", exif=exif)
    pdf = pymupdf.open(stream=only_file(cluster, cluster.run("ocr", ("photo.jpg", photo))))
    assert words(pdf[0].get_text()) == words(ENGLISH)
    [found] = pdf[0].search_for("warehouse")
    assert found.x0 / pdf[0].rect.width == pytest.approx(scans.place_of("warehouse").x0 / 420, abs=0.01)
    assert photo[-2000:] in pdf.xref_stream_raw(pdf[0].get_images()[0][0])


def test_a_stamped_scan_is_read(cluster):
    pdf = scan()
    pdf[0].insert_text((20, 180), "Received")
    result = only_file(cluster, cluster.run("ocr", ("stamped.pdf", pdf.tobytes()), engine="tesseract"))
    assert words(mupdf_text(result)) == [*words(ENGLISH), "Received"]


def test_redo(cluster):
    pdf = scan()
    pdf[0].insert_text((60, 40), "stale", render_mode=3)
    file = "old.pdf", pdf.tobytes()
    assert only_file(cluster, cluster.run("ocr", file)) == file[1]
    assert words(mupdf_text(only_file(cluster, cluster.run("ocr", file, redo="true")))) == words(ENGLISH)


def test_text_takes_scans_and_other_files_alike(cluster):
    job = cluster.run("text", ("scan.png", encoded(picture())), ("note.txt", GERMAN.encode()))
    assert [file["name"] for file in job["files"]] == ["scan.txt", "note.txt"]
    assert [words(cluster.download(file).decode()) for file in job["files"]] == [words(ENGLISH), words(GERMAN)]


def test_text_as_alto(cluster):
    job = cluster.run("text", ("a.png", encoded(picture())), format="alto")
    assert b'CONTENT="warehouse"' in only_file(cluster, job)


@needs_verapdf
def test_pdfa_with_a_sidecar(cluster, tmp_path):
    job = cluster.run("ocr", ("scan.jpg", encoded(picture(), "JPEG")), format="pdfa-2b", sidecar="hocr")
    assert [file["name"] for file in job["files"]] == ["scan.pdf", "scan.hocr"]
    pdf, hocr = map(cluster.download, job["files"])
    assert words(mupdf_text(pdf)) == words(ENGLISH)
    assert b">warehouse<" in hocr
    (tmp_path / "scan.pdf").write_bytes(pdf)
    assert not violations([tmp_path / "scan.pdf"], "2b")


def test_the_manuals_examples(cluster, tmp_path):
    for name in "scan.pdf", "photo.jpg", "fax.tif":
        picture().save(tmp_path / name, dpi=(300, 300))
    (tmp_path / "order.eml").write_text("From: ann@example.org\nSubject: Pepper\n\nSeven barrels, please.\n")
    for line in re.findall(r"^oakgall (run .*)", (DOCS / "ocr.md").read_text(), re.M):
        cluster.command(*shlex.split(line, comments=True), cwd=tmp_path, check=True)
    assert words(mupdf_text((tmp_path / "out/photo.pdf").read_bytes())) == words(ENGLISH)
    assert words((tmp_path / "fax.txt").read_text()) == words(ENGLISH)


def test_a_missing_language_is_refused_with_its_package(cluster):
    answer = cluster.post("ocr", ("scan.png", encoded(picture())), language="eng+xyz_abc")
    assert answer.is_client_error
    assert "tesseract-ocr-xyz-abc" in answer.text


def test_a_task_goes_to_the_device_that_has_its_language(start_cluster, tmp_path):
    (tmp_path / "gothic.traineddata").symlink_to(tessdata.installed_models({})["deu"])
    device = f"{{function: ocr, slots: 1, settings: {{tessdata: {tmp_path}}}}}"
    cluster = start_cluster(f"extends: default\ndevices: {{scanning: {{devices: {{special: {device}}}}}}}")
    text = only_file(cluster, cluster.run("text", ("scan.png", encoded(picture(GERMAN))), language="gothic"))
    assert words(text.decode()) == words(GERMAN)


def test_a_page_that_fails_fails_its_document_alone_and_is_named(cluster):
    pdf = scan(picture(), picture(GERMAN), picture(), format="JPEG")
    image = pdf[1].get_images()[0][0]
    pdf.update_stream(image, bytes(500), compress=False)
    pdf.xref_set_key(image, "Filter", "/DCTDecode")
    job = cluster.run("ocr", ("torn.pdf", pdf.tobytes()), ("sound.pdf", scan().tobytes()))
    assert (job["state"], [file["name"] for file in job["files"]]) == ("failed", ["sound.pdf"])
    assert "Page 2 of 'torn.pdf'" in job["error"]["message"]
