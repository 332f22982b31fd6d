"""Reading users' XML safely."""

from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import errors
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.sax import parseString

from dvidia_core.errors import InputError
from dvidia_core.io.text import read_bytes

MAX_MIB, MAX_DEPTH = 16, 200
_SAVE_AS_UTF8 = "save it as UTF-8 or in the encoding that its first line declares"
_REMEDIES = {
    errors.XML_ERROR_INCORRECT_ENCODING: _SAVE_AS_UTF8,
    errors.XML_ERROR_UNKNOWN_ENCODING: _SAVE_AS_UTF8,
    errors.XML_ERROR_MISPLACED_XML_PI: "move <?xml ...?> to the first line",
    errors.XML_ERROR_INVALID_TOKEN: f"correct it (a comment cannot hold --), and {_SAVE_AS_UTF8}",
}


def read_xml(path: Path) -> tuple[ElementTree.Element, bytes]:
    """Return the root element, and the file's bytes for any other XML parser."""
    if not (data := read_bytes(path, MAX_MIB).lstrip()):
        raise InputError(path, "is empty", "correct it")
    try:
        root = parse_xml(data)
    except DefusedXmlException:
        remedy = "write their text out, or use xacro"
        raise InputError(path, "defines XML entities", remedy) from None
    except SAXParseException as error:
        place = f"line {error.getLineNumber()}, column {error.getColumnNumber()}"
        cause = f"is not valid XML ({error.getMessage()}: {place})"
        raise InputError(path, cause, _REMEDIES.get(error.getMessage(), "correct it")) from None
    except (LookupError, ValueError) as error:
        raise InputError(path, f"is not valid XML ({error})", _SAVE_AS_UTF8) from None
    level = [root]
    for _ in range(MAX_DEPTH):
        if not (level := [child for element in level for child in element]):
            return root, data
    raise InputError(path, f"is nested over {MAX_DEPTH} deep", "flatten it")


def parse_xml(data: bytes) -> ElementTree.Element:
    """Return the root element. Names stay as they are written, such as `xacro:include`.

    ROS and MuJoCo ignore namespaces, so real files use prefixes that they never declare.
    """
    handler = _TreeHandler()
    parseString(data, handler, forbid_external=False)  # A DTD may be named, and is never fetched.
    return handler.builder.close()


class _TreeHandler(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.builder = ElementTree.TreeBuilder()

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.builder.start(name, dict(attrs.items()))

    def endElement(self, name: str) -> None:
        self.builder.end(name)

    def characters(self, content: str) -> None:
        self.builder.data(content)
