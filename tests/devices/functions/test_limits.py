"""The default limits, against inputs that really are past them, in a process that could not hold one of them."""

import errno
import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import pyzipper

from oakgall.model.failure import Fault
from tests.paths import ROOT
from tests.samples import files

SCRIPT = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
from tests.workbench import Workbench
workbench, messages = Workbench(Path(sys.argv[1])), {}
for path in Path(sys.argv[1]).glob("*.input"):
    (document,) = workbench.run("inspect", [workbench.document(path.name, path.read_bytes())])
    if not document.failure:
        (document,) = workbench.run(document.facts["route"], [document])
    messages[path.stem] = document.failure.message
print(json.dumps(messages))
"""


def zeros(mebibytes):
    """Raw deflate data, made without compressing all of it: a flushed block can be repeated."""
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes + packer.flush()


def swollen_zip(members, mebibytes):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name in members:
            archive.writestr(name, zeros(mebibytes))
            member = archive.getinfo(name)
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, mebibytes << 20
    return saved.getvalue()


def huge_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 4, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"x\x9c" + zeros(side * side >> 19)) + chunk(b"IEND", b"")


def long_pdf(pages):
    def repeat(pdf):
        pdf.Root.Pages.Kids = [pdf.make_indirect(pdf.pages[0].obj.copy()) for _ in range(pages)]
        pdf.Root.Pages.Count = pages

    return files.edited(files.pdf("a"), repeat)


def nested_zip(depth):
    return files.zip_of({"a": nested_zip(depth - 1)}) if depth else b"a"


def test_input_past_a_limit_is_refused_by_name_under_a_memory_cap(tmp_path):
    inputs = {
        "megapixels": huge_png(23_000),
        "pages": long_pdf(20_001),
        "pages text": b"a\n" * 2_000_000,
        "archive-depth": nested_zip(9),
        "archive-parts": files.zip_of({f"{number}.txt": "a" for number in range(10_001)}),
        "file-bytes": swollen_zip(["a.txt"], 2100),
        "unpacked-bytes": swollen_zip("abcde", 1700),
        "unpacked-bytes office": swollen_zip(["[Content_Types].xml", "word/document.xml"], 4200),
    }
    for name, content in inputs.items():
        (tmp_path / f"{name}.input").write_bytes(content)
    root = ROOT
    output = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], cwd=root, stdout=subprocess.PIPE, check=True)
    messages = json.loads(output.stdout)
    assert {name: f"limit '{name.split()[0]}'" in messages[name] for name in inputs} == dict.fromkeys(inputs, True)


def test_a_host_without_descriptors_does_not_make_a_file_damaged(workbench, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "Sound")
    [inspected] = workbench.run("inspect", [workbench.document("a.zip", content.getvalue())])
    monkeypatch.setattr(zipfile.ZipFile, "_RealGetContents", refuse)
    monkeypatch.setattr(pyzipper.AESZipFile, "_RealGetContents", refuse)
    with pytest.raises(Fault) as raised:
        workbench.run("unpack", [inspected])
    assert (raised.value.failure.code, raised.value.failure.blame) == ("out-of-resources", "passing")
