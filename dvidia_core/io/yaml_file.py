"""Reading and writing YAML, and turning validation errors into one-line messages."""

import io
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from itertools import accumulate
from math import inf
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from dvidia_core.errors import InputError, suggest
from dvidia_core.io.atomic import replacing
from dvidia_core.io.text import read_text

Model = TypeVar("Model", bound=BaseModel)
MAX_MIB, MAX_VALUES, MAX_DEPTH = 1, 500_000, 50


def read_mapping(path: Path) -> dict[str, Any]:
    """Read YAML 1.2, in which `1e-3` is a number and a repeated key is an error."""
    text = read_text(path, MAX_MIB)
    try:
        _check_size(path, text)
        document = deepcopy(_parsed(text))
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = str(getattr(error, "problem", None) or error)[:160]
        remedy = "indent with spaces, not tabs" if "\\t" in problem else "correct it"
        remedy = "replace its no-break spaces with plain ones" if "\xa0" in text else remedy
        raise InputError(where, f"is not valid YAML ({problem})", remedy) from None
    if not isinstance(document, dict):
        cause = "is empty" if document is None else "is not a mapping"
        raise InputError(path, cause, "write `key: value` lines")
    return document


@lru_cache(maxsize=32)
def _parsed(text: str) -> Any:
    """Parsing is most of the time that loading a profile takes, and most share their parents."""
    return YAML(typ="safe", pure=True).load(text)


def _check_size(path: Path, text: str) -> None:
    """Refuse a file that is too deep or too large. An alias counts as all that it expands to."""
    indent = max(map(len, re.findall(r"^[ ?:-]*", text, re.MULTILINE)))
    if not re.search(r"(?<![^\s,\[{])\*\S", text) and 2 * indent + _brackets(text) < MAX_DEPTH:
        return  # It has no alias and is shallow, and parsing is slow.
    count, sizes, opened = 0.0, dict[str, float](), list[tuple[str, float]]()
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = inf  # until it ends: it must not hold itself
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise InputError(path, f"is nested over {MAX_DEPTH} deep", "flatten it")
        if count > MAX_VALUES:
            raise InputError(path, f"has aliases for over {MAX_VALUES} values", "write fewer")


def _brackets(text: str) -> int:
    """Return the greatest depth of nested brackets."""
    return max(accumulate(1 if b in "[{" else -1 for b in re.findall(r"[][{}]", text)), default=0)


def read_versioned(path: Path, schema: str) -> dict[str, Any]:
    """Read a mapping, and check and remove its optional `schema` key."""
    document = read_mapping(path)
    pop_schema(document, path, schema)
    return document


def pop_schema(document: dict[str, Any], path: Path, *known: str) -> str | None:
    """Remove and return the `schema` key, which must be one of `known` if it is there."""
    if "schema" not in document:
        return None
    if (given := document.pop("schema")) not in known:
        cause = f"has schema {str(given)[:40]!r}, and this release reads {' and '.join(known)}"
        raise InputError(path, cause, "correct it, or upgrade dvidia")
    return str(given)


def write_mapping(document: Mapping[str, Any], path: Path) -> None:
    """Write a mapping atomically."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1 << 20
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(document, text)
    with replacing(path) as scratch:
        scratch.write_text(text.getvalue(), encoding="utf-8")


def validated(model: type[Model], values: dict[str, Any], source: object) -> Model:
    """Return `values` as a `model`, or raise an `InputError` about their first fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the former is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"]).lstrip(".")
    where = f"{source}, {key}" if key else source
    if first["type"] == "extra_forbidden":
        *parents, name = first["loc"]
        raise InputError(where, "unknown key", suggest(str(name), _keys(model, parents)))
    if first["type"] == "missing":
        raise InputError(where, "is missing", "add it")
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
    cause = cause.replace("a valid tuple", "a list").replace("Tuple should", "should")
    cause = cause.replace("a valid dictionary", "a mapping").replace(" after validation", "")
    if isinstance(first["input"], str | int | float):
        cause += f", not {str(first['input'])[:40]!r}"
    is_quoted = first["type"] in ("float_type", "int_type") and isinstance(first["input"], str)
    remedy = (
        "write it with a decimal point, and no quotes or unit" if is_quoted else "correct the value"
    )
    if first["type"] == "dict_type":
        remedy = "write `name: value` lines under it, with no dashes"
    raise InputError(where, cause, remedy)


def _keys(model: type[BaseModel], parents: Sequence[str | int]) -> list[str]:
    for name in parents:
        if name not in model.model_fields:  # an entry of a list or a mapping
            continue
        annotation: Any = model.model_fields[str(name)].annotation
        model = next(t for t in (annotation, *get_args(annotation)) if hasattr(t, "model_fields"))
    return list(model.model_fields)
