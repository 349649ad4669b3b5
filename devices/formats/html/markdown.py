"""Converts Markdown to a web page. It reads CommonMark, with the tables, footnotes and task lists that GitHub adds."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

_STYLE = Path(__file__).with_name("markdown.css").read_text()
_RAW_TEXT_TAG = re.compile(r"<(?=/?(title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)\b)", re.I)


def markdown_to_html(markdown: str) -> str:
    return f"<!doctype html><style>{_STYLE}</style><body>{_PARSER.render(markdown)}"


def _front_matter(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Shows the front matter, which often has the title and the author. The plug-in would leave it out."""
    return f"<pre>{escape(tokens[index].content)}</pre>"


def _embedded_html(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Shows as text the tags that would run a script or swallow the text after them, as GitHub does."""
    return _RAW_TEXT_TAG.sub("&lt;", tokens[index].content)


# The parser drops whatever is nested deeper than `maxNesting`, and by default that is a list of ten levels.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 200}).enable(["table", "strikethrough"])
_PARSER.use(anchors_plugin, max_level=6).use(footnote_plugin).use(front_matter_plugin).use(tasklists_plugin)
_PARSER.add_render_rule("front_matter", _front_matter)
_PARSER.add_render_rule("html_block", _embedded_html)
_PARSER.add_render_rule("html_inline", _embedded_html)
