"""Plurals, and escapes for characters that cannot be shown."""


def counted(count: int, noun: str) -> str:
    """Write a number with its noun, in the singular or the plural.

    >>> counted(1, "case"), counted(1200, "case")
    ('1 case', '1,200 cases')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def one_line(text: str) -> str:
    """Escape control characters and line breaks, so that a name cannot pass for more output."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def printable(text: str) -> str:
    r"""Escape control characters, such as a coloured traceback's. They break XML and terminals.

    >>> print(printable("\x1b[31mσ²"))
    \x1b[31mσ²
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
