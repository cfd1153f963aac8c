"""Reading a report as a browser would."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.cdata_elem is None:  # not a script or a style
            self.text.append(data)

    def picture_texts(self):
        pictures = (base64.b64decode(link.split("base64,")[1]) for link in self.links)
        return [text for svg in pictures for text in ElementTree.fromstring(svg).itertext()]
