import pytest
import zstandard

from dvidia_core.errors import DamagedDataError
from dvidia_core.io.compression import inflated, unpack_file
from dvidia_core.io.json_file import parsed_json
from dvidia_core.io.xml_file import read_xml
from dvidia_core.io.yaml_file import read_mapping
from dvidia_hw import InputError

ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_mapping, ALIASES, "aliases for over"),
        (read_mapping, "a: &a [*a]", "aliases for over"),
        (read_mapping, "a: " + "[" * 5000, "nested over 50"),
        (read_mapping, "".join(f"{' ' * n}a:\n" for n in range(60)), "nested over 50"),
        (read_mapping, "a:\n" + "- " * 60, "nested over 50"),
        (read_mapping, "#" * (1 << 21), "over 1 MiB"),
        (read_xml, '<!DOCTYPE r [<!ENTITY a "b">]><r>&a;</r>', "entities"),
        (read_xml, "<a>" * 300 + "</a>" * 300, "nested over 200"),
        (parsed_json, "[" * 100_000, "is not JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_past_a_limit_a_file_is_refused(tmp_path, read, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "file")


def test_ordinary_aliases_and_exponents_are_read(tmp_path):
    (tmp_path / "file").write_text("a: &small 1e-3\nb: *small")
    assert read_mapping(tmp_path / "file") == {"a": 0.001, "b": 0.001}


def test_unpacking_stops_at_its_limit(tmp_path):
    (packed := tmp_path / "packed").write_bytes(zstandard.compress(bytes(64 << 20)))
    assert len(inflated(packed.read_bytes(), "zstd", 1000)) == 1001
    with pytest.raises(DamagedDataError, match="1000 times its size"):
        unpack_file(packed, tmp_path / "plain")
    assert (tmp_path / "plain").stat().st_size < 8 << 20
