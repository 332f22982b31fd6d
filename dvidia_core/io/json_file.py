"""Reading and writing dvidia's own results as JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.text import read_text

MAX_MIB = 64


class OtherKind(InputError):
    """The file is valid JSON, but has another schema than was asked for."""


def write_json(document: Mapping[str, Any], path: Path) -> None:
    """Write a document atomically."""
    if path.suffix.lower() != ".json":  # A mistyped name must not overwrite a recording.
        raise InputError(path, "is not a valid name for a result", "end it in .json")
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def parsed_json(path: Path) -> Any:
    """Return the content of any JSON file. NaN and repeated keys are refused."""
    text = read_text(path, MAX_MIB)
    try:
        return json.loads(text, parse_constant=_refuse, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            path, f"is not JSON ({str(error)[:120]})", "rerun the command that wrote it"
        ) from None


def read_json(path: Path, *schemas: str) -> dict[str, Any]:
    """Return a document, which must have one of these schemas."""
    document = parsed_json(path)
    given = document.get("schema") if isinstance(document, dict) else None
    if given not in schemas:
        if str(given).partition("/")[0] in (schema.partition("/")[0] for schema in schemas):
            raise InputError(
                path, f"is a {str(given)[:40]}, from a newer release", "upgrade dvidia"
            )
        kind = f"a {str(given)[:40]}" if given else "not a dvidia result"
        raise OtherKind(path, f"is {kind}", f"give a {' or '.join(schemas)}")
    return dict(document)


@contextmanager
def as_written(path: Path) -> Iterator[None]:
    """Turn errors in the use of a document into `InputError`, since it may have been edited."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"has missing or invalid content ({type(error).__name__}: {str(error)[:80]})"
        raise InputError(path, cause, "rerun the command that wrote it") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, since parsers and people differ on which of its values counts."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key[:60]!r} appears twice")
        entries[key] = value
    return entries
