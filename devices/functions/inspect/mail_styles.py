# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false
"""Confines a mail's styles to its body, as webmail does, so that they cannot hide or restyle the headers above it.

The body goes into the element `mail-content`, and every selector is made to start there. The mail's `html` and `body`
become `mail-html` and `mail-body`, since a parser would otherwise merge them with those of the whole page.
"""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2

STYLE = """
mail-content, mail-html, mail-body { display: block }
mail-content * { page: auto !important }
mail-html, mail-body { height: auto !important; overflow: visible !important }
"""
"""Outlook's named pages would part the body from the headers, and paper cannot scroll."""

_STYLE_ELEMENT = re.compile(r"(?is)(<style\b(?:[^<>\"']|\"[^\"]*\"|'[^']*')*+>|<style\b)(.*?)(?=</style|\Z)")
_INLINE_SHEET = re.compile(r"(?i)<link\b(?=[^<>]*data:)")
_ROOT_TAG = re.compile(r"(?i)<(/?)(html|body)(?=[\s/>])")
_ROOT_SELECTOR = re.compile(r"(?i)(?<![\w.#=\"'-])(?:(html|body)|:root)(?![\w-])")
_GROUPING_RULES = ("media", "supports", "layer", "container")
_COLOURS = {"bgcolor": "background-color", "text": "color"}


def confined_html(html: str) -> str:
    html = _STYLE_ELEMENT.sub(lambda style: f"{style[1]}{confined_css(style[2])}", html)
    html = _ROOT_TAG.sub(r"<\1mail-\2", _INLINE_SHEET.sub("<meta", html))
    body = re.search(r"(?i)<mail-body[^<>]*", html)
    if not body:
        return f"<mail-content><mail-html><mail-body>{html}</mail-body></mail-html></mail-content>"
    # These attributes have a meaning only on a real <body>.
    colours = re.findall(r"""\s(bgcolor|text)=["']?(#?\w+)""", body[0].lower())
    declarations = [f"{_COLOURS[name]}: {colour}" for name, colour in colours]
    if image := re.search(r"""(?i)\sbackground=["']?([\w:@./%-]+)""", body[0]):
        declarations.append(f"background-image: url({image[1]})")
    return f"<style>mail-body {{ {'; '.join(declarations)} }}</style><mail-content>{html}</mail-content>"


def confined_css(css: str) -> str:
    try:
        rules = "".join(_confined_rules(tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True)))
    except RecursionError:
        return ""
    return rules.replace("</", "<\\/")  # An escape in the CSS must not turn into the end of its element.


def _confined_rules(rules: list[Any]) -> Iterator[str]:
    """Rules for the whole page, such as `@page`, are left out."""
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
