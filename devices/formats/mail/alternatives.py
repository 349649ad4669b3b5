"""Joins the versions of one mail, such as its HTML and its plain text, so that no text is lost or printed twice.

The richest version is printed whole. The others usually say the same, apart from a line or two such as "View this mail
in your browser", so only their lines with other words follow it.
"""

import re
from collections.abc import Iterator, Sequence
from html import unescape

from .message import MailBody, MailContent, join_contents

_CAPTION = "Another version of this text also says:"

_TAG = re.compile(r"(?is)<(title|style|script)\b.*?(?:</\1[^<>]*>?|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>")
"""A tag, a comment, or an element whose text is not shown."""
_BLOCK_TAG = re.compile(r"(?i)<(?:p|div|br|li|tr|h\d)\b")
_DESCRIPTION = re.compile(r"""(?i)\b(?:alt|title)=(?:"([^"]*)"|'([^']*)'|([^\s<>]+))""")
_GENERATED = re.compile(
    r"""(?:https?|mailto|cid|tel):[^\s<>]+ | <(?:[a-z]+:|\#|\\\\)[^<>]*>  # The address of a link.
    | \[[Ii]mage:[^\[\]]*\]? | <<[^<>]*>>  # What stands for an image or a file.
    | \[\d{1,3}\] | ^[\s>]*+(?:\d{1,3}|[ivx]+)[.)>]\s  # The number of a footnote, a list item or a quotation.
    """,
    re.VERBOSE,
)
"""What mail programs add to a line when they make the plain version of a text."""
_INVISIBLE = re.compile("[\xad\u200b-\u200d\u2060\ufeff]")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese have no spaces, and a line may end anywhere. Each character counts as a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{2,}}|\d")


def merge_alternatives(alternatives: Sequence[MailContent]) -> MailContent:
    whole = join_contents(alternatives)
    if len(whole.bodies) > 1:
        best = max(reversed(alternatives), key=_richness)
        printed = {word for body in best.bodies for text in _visible_texts(body) for word in _words(text)}
        whole.bodies = list(best.bodies)
        for body in (body for each in alternatives if each is not best for body in each.bodies):
            whole.bodies += _new_text(body, printed)
    return whole


def _richness(message: MailContent) -> tuple[bool, bool]:
    return any(body.is_html or body.rtf for body in message.bodies), bool(message.bodies)


def _new_text(body: MailBody, printed: set[str]) -> list[MailBody]:
    """Returns the lines that have a word that is not printed yet, or the whole body if most of its words are new."""
    lines = [(line, _words(_GENERATED.sub(" ", line))) for line in _text(body).splitlines()]
    all_words = {word for _, words in lines for word in words}
    new_words = all_words - printed
    printed |= new_words
    if 2 * len(new_words) > len(all_words):
        return [body]
    new_lines = [line for line, words in lines if not new_words.isdisjoint(words)]
    return [MailBody("\n".join([_CAPTION, "", *new_lines]))] if new_lines else []


def _text(body: MailBody) -> str:
    if not body.is_html:
        return body.text
    return unescape(_TAG.sub(" ", _BLOCK_TAG.sub(r"\n\g<0>", " ".join(body.text.split()))))


def _visible_texts(body: MailBody) -> Iterator[str]:
    """Yields the texts that a plain version may repeat, including words split by tags and image descriptions."""
    yield _text(body)
    if body.is_html:
        yield _TAG.sub("", body.text)
        yield from map("".join, _DESCRIPTION.findall(body.text))


def _words(text: str) -> set[str]:
    # Some programs leave entities such as `&nbsp;` in their plain text.
    return set(_WORD.findall(_INVISIBLE.sub("", unescape(text)).casefold()))
