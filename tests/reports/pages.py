"""Read a report as its reader sees it."""

import base64
import html
import re
from xml.etree import ElementTree

# Labels that HTML, Matplotlib, a terminal or a font could take for something other than text.
HOSTILE = ["<script>alert(1)</script>", "$x^$ and $\\bad$", "\x1b[2J[red]=1+1", "顧客"]

_PICTURE = re.compile(r'data:image/svg\+xml;base64,([^"]+)')


def written_text(page):
    """Return the whole page but for the pictures' data, in which any short string may occur by chance."""
    return html.unescape(_PICTURE.sub("", page))


def drawn_text(page):
    """Return every piece of text in the page's pictures."""
    pictures = [ElementTree.fromstring(base64.b64decode(data)) for data in _PICTURE.findall(page)]
    assert len(pictures) == page.count("<img")
    return [text for picture in pictures for text in picture.itertext()]
