"""A model of the browser's side: a document that patches are applied to."""

import json
from dataclasses import dataclass, field
from html.parser import HTMLParser

VOID = {"br", "hr", "input"}


@dataclass
class Element:
    tag: str
    attributes: dict
    units: list = field(default_factory=list)
    """Child elements, and text as UTF-16 code units."""

    def children(self):
        return [unit for unit in self.units if isinstance(unit, Element)]

    def descendants(self):
        for child in self.children():
            yield child
            yield from child.descendants()

    def find(self, tag):
        return [element for element in self.descendants() if element.tag == tag]

    @property
    def text(self):
        return self._utf16().decode("utf-16-le")

    def _utf16(self):
        return b"".join(unit if isinstance(unit, bytes) else unit._utf16() for unit in self.units)

    def apply(self, patches):
        for path, *counts, html in json.loads(json.dumps(patches)):
            parent, (keep, drop) = self, counts or (0, 0)
            for step in [0] * path if isinstance(path, int) else path:
                parent = parent.children()[-1 - step]
            end = len(parent.units) - keep
            assert 0 <= drop <= end
            parent.units[end - drop : end] = parse(html).units


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("div", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].units.append(element := Element(tag, dict(attributes)))
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        encoded = data.encode("utf-16-le")
        self.open[-1].units += [encoded[at : at + 2] for at in range(0, len(encoded), 2)]


def parse(html):
    parser = Parser()
    parser.feed(html)
    parser.close()
    [root] = parser.open
    return root
