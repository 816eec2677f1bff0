"""Turn the little markup that a record or a code may hold into HTML, and keep the rest as text."""

import re
from xml.etree import ElementTree

from markupsafe import Markup, escape

_ELEMENTS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {"mathvariant", "stretchy", "fence", "form", "accent", "width", "linethickness"}


def mathml(source: str) -> Markup:
    """Rebuild MathML from its presentation elements alone, since a record may come from anyone.

    >>> print(mathml('<math><mi href="x" onclick="y">a</mi><script>&lt;b</script></math>'))
    <math displaystyle="true"><mi>a</mi><mtext>&lt;b</mtext></math>
    """
    try:
        root = ElementTree.fromstring(source)
    except ElementTree.ParseError:
        return escape(source)
    for node in root.iter():
        name = node.tag.rpartition("}")[2]
        node.tag = name if name in _ELEMENTS else "mtext"
        node.attrib = {key: value for key, value in node.attrib.items() if key in _ATTRIBUTES}
    root.set("displaystyle", "true")
    return Markup(ElementTree.tostring(root, encoding="unicode", short_empty_elements=False))


def with_code_spans(text: str) -> Markup:
    """Escape text, and set what stands between backticks as code.

    >>> print(with_code_spans("Run `a < b`."))
    Run <code>a &lt; b</code>.
    """
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
