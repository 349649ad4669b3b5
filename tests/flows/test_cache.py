"""The cache of the controller's stages, as callers see it."""

import gzip
import signal

import pymupdf
import pytest

from tests.samples import files


def devices(job):
    assert job["state"] == "succeeded", job
    return {stage["name"]: stage["device"] for stage in job["stages"] if "/" not in stage["name"]}


def test_the_same_bytes_under_another_name_cost_nothing(cluster):
    picture = files.image("PNG", files.noise(size=(57, 31)))
    first, second = (cluster.run("convert", (name, picture)) for name in ("one.png", "two.png"))
    assert (devices(first), devices(second)) == ({"convert": "converter"}, {"convert": "cache"})
    assert second["files"][0]["name"] == "two.pdf"
    assert cluster.download(second["files"][0]) == cluster.download(first["files"][0])

    finished = devices(cluster.run("convert", ("three.png", picture), format="pdfa-2b"))
    assert (finished["convert"], finished["export"]) == ("cache", "converter/exporter")
    assert devices(cluster.run("convert", ("one.png", picture), cache="refresh")) == devices(first)


def test_merged_inputs_keep_their_own_bookmarks(cluster):
    pdfs = files.pdf("Left"), files.pdf("Right")
    jobs = (cluster.run("export", *zip(names, pdfs, strict=True)) for names in (["a.pdf", "b.pdf"], ["a.pdf", "c.pdf"]))
    assert [devices(job)["export"] for job in jobs] == ["converter/exporter"] * 2


def test_a_result_behind_a_password_needs_that_password(cluster):
    locked = "locked.pdf", files.locked_pdf("For the cache", "sesame")
    assert cluster.run("convert", locked, password="sesame")["state"] == "succeeded"
    assert cluster.run("convert", locked)["error"]["code"] == "password-required"
    assert cluster.run("convert", locked, password="barley")["error"]["code"] == "wrong-password"


def test_the_cache_outlives_a_restart_and_can_be_turned_off(start_cluster):
    cluster, file = start_cluster(), ("a.pdf", files.pdf("Kept"))
    cluster.run("convert", file)
    for settings, device in ("", "cache"), ("renditions: {cache: false}", "converter"):
        cluster.kill(how=signal.SIGTERM)
        cluster.file.write_text(f"extends: default\n{settings}")
        cluster.up()
        assert devices(cluster.run("convert", file)) == {"convert": device}


def test_an_archive_under_another_name_costs_nothing(cluster):
    members = files.zip_of({"a.pdf": files.pdf("Packed for the cache"), "b.pdf": files.pdf("And more")})
    _, again = (cluster.run("convert", (name, members)) for name in ("a.zip", "b.zip"))
    assert (devices(again), again["files"][0]["name"]) == ({"convert": "cache"}, "b.pdf")


@pytest.mark.parametrize(
    ("extension", "content"),
    [
        ("pdf", b"%PDF-1.4 and nothing more"),
        ("txt.gz", gzip.compress(b"Named after its container")),
        ("bin.gz", gzip.compress(b"\0\1\2")),
    ],
    ids=["error", "bookmark", "notice"],
)
@pytest.mark.parametrize("stem", ["Zebra", "Zebra\N{NO-BREAK SPACE}crossing"])
def test_no_caller_sees_the_name_of_an_earlier_input(cluster, stem, extension, content):
    def visible_text(name, **params):
        job = cluster.run("convert", (f"{name}.{extension}", content), **params)
        pdfs = [pymupdf.open(stream=cluster.download(file)) for file in job["files"]]
        return str([job["error"], job["findings"], [(pdf.get_toc(), pdf[0].get_text()) for pdf in pdfs]])

    assert "Zebra" in visible_text(stem, cache="refresh")
    assert "Zebra" not in visible_text("Okapi")
