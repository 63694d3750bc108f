"""HTML as the text that its reader sees."""

import html
import re
from html.parser import HTMLParser

from shared.errors import InvalidInputError

_BLOCKS = {"p", "div", "br", "hr", "li", "ul", "ol", "tr", "table", "blockquote", "pre"} | {f"h{n}" for n in "123456"}
_UNSEEN = {"script", "style", "title"}
# The parser takes quadratic time over brackets that never close, and would swallow <ana@example.com>.
_NO_TAG = re.compile(r"<(?!/?[a-zA-Z][a-zA-Z0-9]*+(?::\w++)?(?:\s[^<>]*+|/)?>|![a-zA-Z][^<>]*+>)")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._unseen = tag in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data)


def plain_text(markup: str) -> str:
    """A line for each block, with no empty ones."""
    first, *commented = markup.split("<!--")
    parser = _Text()
    try:
        parser.feed(_NO_TAG.sub("&lt;", first + "".join(part.split("-->", 1)[-1] for part in commented)))
        parser.close()
    except ValueError:
        raise InvalidInputError("the HTML has an entity that cannot be read") from None
    lines = (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))
    return "\n".join(filter(None, lines))


def without_entities(text: str) -> str:
    """Only whole entities are replaced, so the "&copy=1" of a link stays."""
    return re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), text)
