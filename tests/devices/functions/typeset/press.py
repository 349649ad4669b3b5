"""What the typesetting tests share."""

import io
import re
import unicodedata
import zipfile

import pymupdf
from PIL import Image

from oakgall.devices.formats.templates import SHIPPED
from oakgall.model.assets import JobAssets

IMPORT = '#import "/oakgall.typ": *\n'
NOTE = '[[accepts]]\nroot = "note"\n'


def sample(template):
    return (SHIPPED / template / "sample.xml").read_text()


def sample_assets(template):
    return {file.name: file.read_bytes() for file in (SHIPPED / template).glob("sample-assets/*")}


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def template(source, manifest=NOTE, files=None):
    return zipped({"template.toml": manifest, "main.typ": IMPORT + source, **(files or {})})


def image(format="PNG", mode="RGB"):
    Image.new("RGB", (60, 40), "orange").convert(mode).save(file := io.BytesIO(), format)
    return file.getvalue()


def squeezed(text):
    """Keeps only letters and digits, so that line ends, hyphens and ligatures make no difference."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text))


class Press:
    def __init__(self, workbench):
        self.workbench = workbench

    def all(self, content, name="content.xml", assets=None, templates=None, **params):
        """Runs both stages, as the flow does, and returns all results."""
        store = self.workbench.store
        sent, pinned = ({key: store.put(value) for key, value in (each or {}).items()} for each in (assets, templates))
        manifest = store.put(JobAssets(sent, pinned).manifest())
        document = self.workbench.document(name, content.encode() if isinstance(content, str) else content)
        results = []
        for each in self.workbench.run("typeset", [document], manifest, **params):
            is_deferred = each.facts.get("deferred")
            results += self.workbench.run("typeset-deferred", [each], manifest, **params) if is_deferred else [each]
        return results

    def one(self, content, **options):
        [result] = self.all(content, **options)
        assert result.failure is None
        return result

    def failure(self, content, **options):
        [result] = self.all(content, **options)
        return result.failure

    def open(self, result):
        return pymupdf.open(stream=self.workbench.read(result))

    def words(self, result):
        return " ".join("".join(page.get_text() for page in self.open(result)).split())

    def text(self, content, **options):
        return self.words(self.one(content, **options))
