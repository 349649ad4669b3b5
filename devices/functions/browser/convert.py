# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `browser` loads a page, lets its scripts finish, prints it, and checks the result."""

import math
import re
from collections.abc import Generator
from contextlib import contextmanager

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ...formats.html.assets import PageAssets
from ...formats.html.page import read_header, read_html, scripts_not_run
from ...formats.media_types import MARKDOWN
from ...formats.pdf.facts import store_converted
from ...formats.pdf.opening import open_pdf
from ...formats.text_check import STYLE_TOLERANCE, check_glyphs, check_text, compare, text_of
from . import chromium
from .devtools import CommandFailed, Crashed
from .printing import Printer
from .requests import MAX_FILE_BYTES, with_assets_inlined, with_loadable_addresses
from .tab import NavigatedAway, ScriptError, Tab

_MAY_RUN_SCRIPTS = re.compile(r"""<(?:script|noscript|canvas|i?frame|object|embed)\b|[\s"'/]on[a-z]{3,30}\s*=""", re.I)
"""A page without any of these prints the same in the tab that runs no scripts, which is faster."""
_MAIL_STYLE = """
@layer { html { font: 14px sans-serif; overflow-wrap: break-word } body { margin: 5mm } pre { white-space: pre-wrap } }
"""
"""The default style of a mail program. It is in a layer, so that every rule of the mail overrides it."""
_CHARACTERS_PER_TIMEOUT = 20_000
"""Printing runs scripts too, and a long text takes longer to print. This many characters add one `script-timeout`."""
_FULL_OF_TEXT = 500
"""A page with more characters than this is not a scan that needs OCR, whatever images it has."""


def convert(document: Document, params: ComposeParams, work: Work) -> Document:
    if document.file.size > MAX_FILE_BYTES:
        message = f"'{document.name}' is larger than the {MAX_FILE_BYTES >> 20} MiB that a web page may have."
        raise Fault("limit-exceeded", message, "Send its images as assets, or split it.")
    html, findings = read_html(document, params.encoding, work)
    assets = PageAssets(document, work)
    in_mail, is_markdown = bool(document.facts.get("in_mail")), document.media_type == MARKDOWN
    scripts = not (in_mail or is_markdown) and bool(params.wait_for or _MAY_RUN_SCRIPTS.search(html))
    header, footer = (with_assets_inlined(read_header(each, work), assets) for each in (params.header, params.footer))
    style = _MAIL_STYLE if in_mail and not is_markdown else ""
    printer = Printer(params.page_setup, header, footer, style, tags=params.tags or is_markdown)
    target = work.scratch / "printed.pdf"

    def load(tab: Tab, late_timers: bool) -> None:
        tab.load(with_loadable_addresses(html, assets, tab.base), assets, late_timers)
        if scripts:
            _wait_for_signal(tab, document.name, params)
            tab.finish_scripts()

    with _empty_tab(document.name, scripts, work) as tab:
        printer.guess_page_size(html)
        tab.set_viewport(*printer.content_size)
        seconds = params.script_timeout if scripts else math.inf
        with _script_time_limit(tab, document.name, seconds):
            load(tab, late_timers=True)
            if tab.dismissed_text:  # A user would have printed the page before a late timer removed that text.
                tab.reset()
                load(tab, late_timers=False)
            page = printer.prepare(tab)
        seconds *= 1 + len(page.text) / _CHARACTERS_PER_TIMEOUT
        with _script_time_limit(tab, document.name, seconds):
            page = printer.print(tab, page, target)
            pdf = open_pdf(target, document.name, work.limits)
            texts = [text_of([each]) for each in pdf.pages()]
            shown = "".join(texts)
            visible = tab.call_layout("visibleText") if compare(page.text, shown).letters else ""
        for address in page.not_shown:
            assets.refuse(address.removeprefix(tab.base))
        findings += assets.findings()
        if tab.script_error:
            message = f"A script of '{document.name}' stopped with an error, so content may be missing"
            findings.append(Finding("script-failed", f"{message}: {tab.script_error}"))
    if in_mail and page.has_scripts:
        findings.append(scripts_not_run(document.name))

    with pdf:
        findings += check_glyphs(page.text, pdf, document.name)
        if visible:
            findings += check_text(visible, shown, document.name, STYLE_TOLERANCE)
        full_of_text = {index for index, text in enumerate(texts) if len(text) > _FULL_OF_TEXT}
        return store_converted(document, pdf, "html", findings, work, full_of_text)


@contextmanager
def _empty_tab(name: str, scripts: bool, work: Work) -> Generator[Tab]:
    """Yields an empty tab. Chromium is replaced after any failure, so that no page can cause trouble for the next."""
    try:
        browser = chromium.running(work.settings)
    except TimeoutError:
        raise Fault("engine-crashed", "Chromium did not start in time.", "Lower the host's load.", "passing") from None
    try:
        tab = browser.tab(scripts)
        yield tab
    except BaseException as error:
        browser.stop()
        if isinstance(error, NavigatedAway):
            message = f"'{name}' redirects to another page, so there is nothing to print."
            raise Fault("text-lost", message, "Send the page that has the content.") from None
        if isinstance(error, Crashed | CommandFailed | TimeoutError):
            message = f"Chromium crashed or gave up on '{name}'."
            raise Fault("engine-crashed", message, "The page may be too large: try it in parts.", "passing") from error
        raise
    browser.release(tab)


@contextmanager
def _script_time_limit(tab: Tab, name: str, seconds: float) -> Generator[None]:
    try:
        with tab.time_limit(seconds):
            yield
    except TimeoutError:
        message = f"A script of '{name}' did not end within {seconds:.3g} seconds."
        remedy = "Open the page in a browser to see why. If it only needs more time, raise 'script-timeout'."
        raise Fault("script-timeout", message, remedy) from None


def _wait_for_signal(tab: Tab, name: str, params: ComposeParams) -> None:
    if not params.wait_for:
        return
    try:
        tab.wait_until(params.wait_for)
    except ScriptError as error:
        message = f"'wait-for' is not a JavaScript expression: {error}."
        raise Fault("bad-parameter", message, "Write it like window.ready === true.") from None
    except TimeoutError:
        message = f"In '{name}', '{params.wait_for}' did not become true within {params.script_timeout:g} seconds."
        cause = f" A script had stopped with an error: {tab.script_error}" if tab.script_error else ""
        remedy = "Check the page's script and its assets. If it only needs more time, raise 'script-timeout'."
        raise Fault("script-timeout", message + cause, remedy) from None
