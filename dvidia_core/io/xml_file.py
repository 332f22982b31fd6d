"""Reading users' XML safely."""

from pathlib import Path
from xml.etree import ElementTree

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from dvidia_core.errors import InputError
from dvidia_core.io.text import read_bytes

MAX_MIB, MAX_DEPTH = 16, 200


def read_xml(path: Path) -> tuple[ElementTree.Element, bytes]:
    """Return the root element, and the file's bytes for any other XML parser."""
    if not (data := read_bytes(path, MAX_MIB).lstrip()):
        raise InputError(path, "is empty", "correct it")
    try:
        root = fromstring(data)
    except DefusedXmlException:
        remedy = "write their text out, or use xacro"
        raise InputError(path, "defines XML entities", remedy) from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        remedy = "correct it, and save it as UTF-8 or in the encoding that its first line declares"
        raise InputError(path, f"is not valid XML ({error})", remedy) from None
    level = [root]
    for _ in range(MAX_DEPTH):
        if not (level := [child for element in level for child in element]):
            return root, data
    raise InputError(path, f"is nested over {MAX_DEPTH} deep", "flatten it")
