import pytest


@pytest.fixture(autouse=True)
def _no_packages_and_a_private_cache(monkeypatch, tmp_path):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def urdf(tmp_path):
    """Write a URDF from its links and joints, and return its path."""
    from urdfs import write

    return lambda *parts, name="cell.urdf": write(tmp_path / name, *parts)
