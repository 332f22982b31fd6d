"""A table's cells as numbers, in the spellings that recorders and spreadsheets use."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dvidia_core.arrays import Floats

LIST_START = r"\s*(array\(('\w', *)?)?[\[(]\s*(np\.\w+\()?[-+.\d]"
# What Python, NumPy and rclpy print around a list's values, as in `array('d', [1.0, 2.0])`.
_LIST_WRAPPING = r"array\(('\w',)?|np\.\w+\(|dtype=\w+|[\[\](),;]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DATE = r"^\d{4}-\d\d-\d\d[T ]\d"
_TIME_ZONE = r"[T ].*(Z|[+-]\d\d(:?\d\d)?)$"


def to_numbers(cells: pa.Array, *, decimal_comma: bool) -> Floats:
    """Return NaN for an empty cell, and infinity for any other that is no finite number."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
    if decimal_comma:
        text = pc.replace_substring(text, ",", ".")
    text = pc.if_else(pc.equal(text, ""), None, text)
    try:
        values = text.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
        values = pc.coalesce(numbers.cast(pa.float64()), _epoch_seconds(text), np.inf)
        values = pc.if_else(pc.is_null(text), None, values)
    values = pc.if_else(pc.is_nan(values), np.inf, values)
    return np.asarray(values.to_numpy(zero_copy_only=False))


def is_number(cell: str) -> bool:
    return bool(np.isfinite(to_numbers(pa.array([cell]), decimal_comma=True)[0]))


def split_lists(cells: pa.Array) -> pa.Array:
    """Return each cell's values as a list of strings. An empty cell gives one empty string."""
    bare = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _LIST_WRAPPING, " "))
    return pc.utf8_split_whitespace(bare)


def _epoch_seconds(text: pa.Array) -> pa.Array:
    """Return the seconds since 1970 of each ISO date and time, in UTC unless it names a zone."""
    dates = pc.if_else(pc.match_substring_regex(text, _DATE), text, None)
    dates = pc.replace_substring_regex(dates, r" ([+-]\d\d:?\d\d)$", r"\1")
    has_zone = pc.match_substring_regex(dates, _TIME_ZONE)
    dates = pc.if_else(has_zone, dates, pc.binary_join_element_wise(dates, "Z", ""))
    try:
        epoch_ns = dates.cast(pa.timestamp("ns", "UTC")).cast(pa.int64())
    except pa.ArrowInvalid:
        if len(text) == 1:
            return pa.nulls(1, pa.float64())
        half = len(text) // 2  # Arrow does not say which cell it refused.
        return pa.concat_arrays([_epoch_seconds(text[:half]), _epoch_seconds(text[half:])])
    return pc.divide(epoch_ns.cast(pa.float64(), safe=False), 1e9)
