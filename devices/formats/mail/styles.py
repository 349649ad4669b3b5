"""Confines a mail's styles to its body, as webmail does, so that they cannot hide or restyle the headers above it.

The body goes into the element `mail-content`, and every selector is made to start there. The mail's `html` and `body`
become `mail-html` and `mail-body`, since a parser would otherwise merge them with those of the whole page.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import tinycss2

# Outlook's named pages would separate the body from the headers, and paper cannot scroll.
_STYLE = """
mail-headers, mail-text, mail-content, mail-html, mail-body { display: block }
mail-headers, mail-text { white-space: pre-wrap; overflow-wrap: break-word; font: 9.5pt/1.35 monospace }
mail-headers { font-family: sans-serif; margin-bottom: 12pt; border-bottom: 1pt solid #888 }
mail-content * { page: auto !important }
mail-text div { unicode-bidi: plaintext }
mail-html, mail-body { height: auto !important; overflow: visible !important }
"""
_FITTED_IMAGES = """
mail-content img[data-wide], mail-content img:not([width], [height], [style*=height]) {
  max-width: 95vw; height: auto !important
}
"""
"""A pasted screenshot is made to fit the page. Otherwise the whole mail would be shrunk until the screenshot fits."""
_CLIPPED_BODY = """
@supports (clip-path: inset(0)) {
  mail-headers ~ mail-content { display: flow-root; clip-path: inset(0 -1000000px -1000000px) }
  mail-headers { position: static; z-index: auto }
}
"""
"""Chromium cuts off whatever the body draws above its own top."""
_RAISED_HEADERS = """
mail-headers { position: relative; z-index: 1; background: white }
mail-content { position: relative; z-index: 0 }
"""
"""WeasyPrint cannot clip, so it draws the headers last. That puts them last in the PDF's text too."""
_MAY_OVERLAP = re.compile(
    r"(?i)position\s*:\s*(?:abs|fix)|(?:top|margin|inset)\s*:\s*-|transform\s*:\s*\w+\(|outline\s*:[^;]{,40}\d\dp"
)

_STYLE_ELEMENT = re.compile(r"(?is)(<style\b(?:[^<>\"']|\"[^\"]*\"|'[^']*')*+>|<style\b)(.*?)(?=</style|\Z)")
_INLINE_SHEET = re.compile(r"(?i)<link\b(?=[^<>]*data:)")
_WIDE_IMAGE = re.compile(r"""(?i)<img(?=\s[^<>]*?(?<![\w-])width\s*[=:]["'\s]*(?:[7-9]\d\d|\d{4}))""")
"""The start of an image that is 700 pixels wide or more."""
_ROOT_TAG = re.compile(r"(?i)<(/?)(html|body)(?=[\s/>])")
_ROOT_SELECTOR = re.compile(r"(?i)(?<![\w.#=\"'-])(?:(html|body)|:root)(?![\w-])")
_GROUPING_RULES = ("media", "supports", "layer", "container")
_COLOURS = {"bgcolor": "background-color", "text": "color"}


def page_style(sources: Iterable[str]) -> str:
    """Returns the style sheet of the whole page, for a mail with these bodies and style sheets."""
    raised = _RAISED_HEADERS if any(map(_MAY_OVERLAP.search, sources)) else ""
    return _STYLE + _FITTED_IMAGES + raised + _CLIPPED_BODY


def confine_html(html: str) -> str:
    html = _STYLE_ELEMENT.sub(lambda style: f"{style[1]}{confine_css(style[2])}", html)
    html = _ROOT_TAG.sub(r"<\1mail-\2", _INLINE_SHEET.sub("<meta", html))
    html = re.sub(r"(?i)</mail-content", "</ignored", _WIDE_IMAGE.sub("<img data-wide", html))
    body = re.search(r"(?i)<mail-body[^<>]*", html)
    if not body:
        return f"<mail-content><mail-html><mail-body>{html}</mail-body></mail-html></mail-content>"
    # These attributes have a meaning only on a real <body>.
    colours = re.findall(r"""\s(bgcolor|text)=["']?(#?\w+)""", body[0].lower())
    declarations = [f"{_COLOURS[name]}: {colour}" for name, colour in colours]
    if image := re.search(r"""(?i)\sbackground=["']?([\w:@./%-]+)""", body[0]):
        declarations.append(f"background-image: url({image[1]})")
    return f"<style>mail-body {{ {'; '.join(declarations)} }}</style><mail-content>{html}</mail-content>"


def confine_css(css: str) -> str:
    try:
        rules = "".join(_confined_rules(tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True)))
    except RecursionError:
        return ""
    return rules.replace("</", "<\\/")  # An escape in the CSS must not turn into the end of its element.


def _confined_rules(rules: list[Any]) -> Iterator[str]:
    """Yields the rules with their selectors confined. Rules for the whole page, such as `@page`, are left out."""
    for rule in rules:
        if rule.type == "qualified-rule":
            # A nested rule could select an element outside its parent's.
            declarations = tinycss2.serialize(token for token in rule.content if token.type != "{} block")
            yield f"{','.join(_confined_selectors(rule.prelude))}{{{declarations}}}"
        elif rule.type != "at-rule":
            continue
        elif rule.lower_at_keyword in _GROUPING_RULES and rule.content:
            inner = "".join(_confined_rules(tinycss2.parse_rule_list(rule.content)))
            yield f"@{rule.lower_at_keyword}{tinycss2.serialize(rule.prelude)}{{{inner}}}"
        elif rule.lower_at_keyword in ("font-face", "import"):
            text = rule.serialize()
            if rule.lower_at_keyword == "font-face" or "data:" not in text.lower():
                yield text


def _confined_selectors(prelude: list[Any]) -> Iterator[str]:
    ends = [index for index, token in enumerate(prelude) if token == ","]
    for start, end in zip([-1, *ends], [*ends, len(prelude)], strict=True):
        selector = tinycss2.serialize(prelude[start + 1 : end])
        yield "mail-content " + _ROOT_SELECTOR.sub(lambda root: f"mail-{root[1] or 'html'}", selector)
