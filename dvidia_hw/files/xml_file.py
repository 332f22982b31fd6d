"""XML that people wrote."""

import re
from pathlib import Path
from xml.etree import ElementTree

from dvidia_hw.errors import InputError
from dvidia_hw.files.text import open_text

MOST_CHARACTERS, MOST_DEPTH = 16 << 20, 200
# The text is decoded by now, so what it says of its encoding would only mislead a parser.
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")


def read_xml(path: Path) -> tuple[ElementTree.Element, str]:
    """The root, and the text without its declaration."""
    with open_text(path) as file:
        text = file.read(MOST_CHARACTERS + 1)
    if len(text) > MOST_CHARACTERS:
        raise InputError(path, "is over 16 MiB", "check that this is the file you meant")
    if "<!ENTITY" in text:
        raise InputError(path, "defines XML entities", "write their text out, or use xacro")
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text)
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        cause = f"is not valid XML ({error})" if text.strip() else "is empty"
        raise InputError(path, cause, "correct it") from None
    level = [root]
    for _ in range(MOST_DEPTH):
        if not (level := [child for element in level for child in element]):
            return root, text
    raise InputError(path, f"is nested over {MOST_DEPTH} deep", "flatten it")
