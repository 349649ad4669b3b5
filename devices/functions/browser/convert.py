# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `browser`: loads a page, lets its scripts finish, prints it, and checks the result."""

import math
import re
from collections.abc import Generator
from contextlib import contextmanager

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ...formats.html.page import IN_MAIL, PageAssets, read_header, read_html, scripts_not_run
from ...formats.media_types import MARKDOWN
from ...formats.pdf.facts import store_converted
from ...formats.pdf.opening import open_pdf
from ...formats.text_check import STYLE_TOLERANCE, check_glyphs, check_text, compare, text_of
from . import chromium
from .devtools import CommandFailed, Crashed
from .printing import Printer
from .requests import LARGEST_FILE, with_assets_inlined, with_loadable_addresses
from .tab import NavigatedAway, ScriptError, Tab

_MAY_RUN_SCRIPTS = re.compile(r"""<(?:script|noscript|canvas|i?frame|object|embed)\b|[\s"'/]on[a-z]{3,30}\s*=""", re.I)
"""A page without any of these prints the same in the tab that runs no scripts, which is faster."""
_MAIL_STYLE = """
@layer { html { font: 14px sans-serif; overflow-wrap: break-word } body { margin: 5mm } pre { white-space: pre-wrap } }
"""
"""The defaults of a mail program. In a layer, they yield to every rule of the mail's own."""
_CHARACTERS_PER_TIMEOUT = 20_000
"""Printing runs scripts too. Since a long text takes longer to print, so many characters add one `script-timeout`."""
_FULL_OF_TEXT = 500
"""A page with so many characters is not a scan that needs OCR, whatever images it has."""


def convert(document: Document, params: ComposeParams, work: Work) -> Document:
    if document.file.size > LARGEST_FILE:
        message = f"'{document.name}' is larger than the {LARGEST_FILE >> 20} MiB that a web page may have."
        raise Fault("limit-exceeded", message, "Send its images as assets, or split it.")
    source, assets = read_html(document, params, work), PageAssets(document, work)
    in_mail, is_markdown = bool(document.facts.get("in_mail")), document.media_type == MARKDOWN
    scripts = not (in_mail or is_markdown) and bool(params.wait_for or _MAY_RUN_SCRIPTS.search(source.text))
    header, footer = (with_assets_inlined(read_header(each, work), assets) for each in (params.header, params.footer))
    style = _MAIL_STYLE if in_mail and not is_markdown else ""
    printer = Printer(params.page_setup, header, footer, style, tags=params.tags or is_markdown)
    target = work.scratch / "printed.pdf"
    findings = list(source.findings)

    def load(tab: Tab, late_timers: bool) -> None:
        tab.load(with_loadable_addresses(source.text, assets, tab.base), assets, late_timers)
        if scripts:
            _wait_for_signal(tab, document.name, params)
            tab.finish_scripts()

    with _tab(document.name, scripts, work) as tab:
        printer.expect(source.text)
        tab.set_viewport(*printer.room)
        seconds = params.script_timeout if scripts else math.inf
        with tab.time_limit(seconds), _script_timeout(f"A script of '{document.name}' did not end", seconds):
            load(tab, late_timers=True)
            if tab.dismissed_text:  # A browser would have printed the page before that.
                tab.reset()
                load(tab, late_timers=False)
            page = printer.prepare(tab)
        seconds *= 1 + len(page.text) / _CHARACTERS_PER_TIMEOUT
        with tab.time_limit(seconds), _script_timeout(f"A script of '{document.name}' did not end", seconds):
            page = printer.print(tab, page, target)
            pdf = open_pdf(target, document.name, work.limits)
            texts = [text_of([each]) for each in pdf.pages()]
            shown = "".join(texts)
            visible = tab.lay_out("visibleText") if compare(page.text, shown).letters else ""
        for address in page.not_shown:
            assets.refuse(address.removeprefix(tab.base))
        findings += assets.findings()
        if tab.script_error:
            message = f"A script of '{document.name}' stopped with an error, so content may be missing"
            findings.append(Finding("script-failed", f"{message}: {tab.script_error}"))
    if in_mail and page.has_scripts:
        findings.append(scripts_not_run(document.name, IN_MAIL))

    with pdf:
        findings += check_glyphs(page.text, pdf, document.name)
        if visible:
            findings += check_text(visible, shown, document.name, STYLE_TOLERANCE)
        full_of_text = {index for index, text in enumerate(texts) if len(text) > _FULL_OF_TEXT}
        return store_converted(document, pdf, "html", findings, work, full_of_text)


@contextmanager
def _tab(name: str, scripts: bool, work: Work) -> Generator[Tab]:
    """An empty tab. Chromium is replaced after any failure, so that no page can cause trouble for the next."""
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
            message = f"'{name}' goes on to another page, so there is nothing to print."
            raise Fault("text-lost", message, "Send the page that has the content.") from None
        if isinstance(error, Crashed | CommandFailed | TimeoutError):
            message = f"Chromium crashed or gave up on '{name}'."
            raise Fault("engine-crashed", message, "The page may be too large: try it in parts.", "passing") from error
        raise
    browser.release(tab)


@contextmanager
def _script_timeout(problem: str, seconds: float) -> Generator[None]:
    try:
        yield
    except TimeoutError:
        remedy = "Open the page in a browser to see why. If it only needs more time, raise 'script-timeout'."
        raise Fault("script-timeout", f"{problem} within {seconds:.3g} seconds.", remedy) from None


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
