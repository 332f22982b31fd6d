"""Sweeps, collection and fitting on Dask workers that cannot see the client's files."""

import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from dvidia_hw import read_recording, write_recording
from dvidia_sim import World, load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.workers.parcel import Parcel
from dvidia_sim.workers.pool import in_order, pool_of
from dvidia_sim.world_file import WorldFile

EXAMPLES = Path(__file__).parents[2] / "examples"
HIDING = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
POLICY = """from pathlib import Path
import numpy as np
FILES = ["data/speed.txt"]
def Policy(task):
    speed = float((Path(__file__).parent / "data/speed.txt").read_text())
    return lambda seen: np.array([0, 0, -speed, -1.0])
"""


@pytest.fixture
def cluster(tmp_path):
    """Yield the scheduler's address, and two workers for which `tmp_path` is an empty folder."""
    if subprocess.run([*HIDING, "true"], capture_output=True).returncode:
        pytest.skip("no mount namespaces, so workers would see the client's files")
    with LocalCluster(n_workers=0, **LOOPBACK) as local, Client(local) as client:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        worker += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        worker += ["--dashboard-address=127.0.0.1:0"]
        command = [*HIDING, 'mount -t tmpfs none "$0" && exec "$@"', tmp_path, *worker]
        workers = [subprocess.Popen(command, cwd="/", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            (tmp_path / "seen").touch()
            assert [*client.run((tmp_path / "seen").exists).values()] == [False, False]
            yield local.scheduler_address, workers
        finally:
            for process in workers:
                process.kill()
                process.wait()


def kill_after(path, process):
    def wait_and_kill():
        deadline_s = time.monotonic() + 120
        while not path.exists() and time.monotonic() < deadline_s:
            time.sleep(0.01)
        process.kill()

    threading.Thread(target=wait_and_kill, daemon=True).start()


def test_a_cluster_gives_what_threads_do_though_a_worker_dies(dvidia, tmp_path, cluster, ur5e):
    (address, workers), task = cluster, ("--task", "button/task.py")
    shutil.copytree(EXAMPLES / "button", tmp_path / "button")
    (tmp_path / "policy.py").write_text(POLICY)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/speed.txt").write_text("0.3")
    home = ur5e.arm.home_rad
    commands = point_to_point([home, [q + 0.3 for q in home]], 0.5, 0.05, 0.032)
    write_recording(
        replay(commands, load_profile("ur5e", payload={"mass_kg": 1})), tmp_path / "a.csv"
    )

    kill_after(tmp_path / "dask/sweep/trials/00000.json", workers[0])
    for place, options in (("dask", ("--scheduler", address)), ("threads", ("--workers", 2))):
        for words in (
            ("sweep", "policy.py", *task, "--trials", 8, "--out", f"{place}/sweep"),
            ("collect", "teacher", *task, "--episodes", 3, "--no-video", "--out", f"{place}/set"),
            ("identify", "a.csv", "--robot", "ur5e", "--out", f"{place}/fit.yaml"),
        ):
            code, _, said = dvidia(*words, *options)
            assert code == 0, said
    assert workers[0].poll() is not None

    (tmp_path / "forgetful.py").write_text(POLICY.replace('["data/speed.txt"]', "[]"))
    said = dvidia("sweep", "forgetful.py", *task, "--scheduler", address, "--out", "no")[2]
    assert said.startswith(f"dvidia: {tmp_path}/forgetful.py, line 5")
    assert "list that file in FILES" in said

    def results(place):
        actions = read_recording(place / "set", episode=2).channels.values()
        return (
            json.loads((place / "sweep/report.json").read_text().replace(f"{place.name}/", "")),
            json.loads((place / "set/meta/dvidia.json").read_text())["episodes"],
            [channel.values.tolist() for channel in actions],
            (place / "fit.yaml").read_text(),
        )

    for on_dask, on_threads in zip(
        *map(results, map(tmp_path.joinpath, ("dask", "threads"))), strict=True
    ):
        assert on_dask == on_threads


def test_waiting_for_a_worker_can_be_ended():
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as local,
        pool_of(None, local.scheduler_address) as pool,
    ):
        answers = iter([False, False, True])
        assert [*in_order(pool, abs, [(-1,)], lambda: next(answers))] == []


def test_a_parcel_carries_meshes_hands_and_what_a_scene_includes(tmp_path):
    (home := tmp_path / "home/parts").mkdir(parents=True)
    corners = "v 0 0 0\nv .05 0 0\nv 0 .05 0\nv 0 0 .05\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (home / "tool.obj").write_text(corners)
    (home / "block.xml").write_text('<mujoco><body pos="1 0 0"><geom size=".1"/></body></mujoco>')
    scene = '<mujoco><worldbody><include file="parts/block.xml"/></worldbody></mujoco>'
    (home.parent / "scene.xml").write_text(scene)
    finger = '<body name="finger"><joint name="j"/><geom size=".01"/></body>'
    (home / "hand.xml").write_text(
        f'<mujoco><worldbody><body name="palm"><geom size=".02"/>{finger}</body></worldbody>'
        '<actuator><position name="a" joint="j"/></actuator></mujoco>'
    )
    tool = {"mesh": str(home / "tool.obj")}
    profile = load_profile("ur5e", tool=tool, end_effector=str(home / "hand.xml"))
    sent = WorldFile({"": profile}, {"": ""}, home.parent / "scene.xml")
    sha256, masses_kg = profile.sha256, World(sent.profiles, sent.scene).model.body_mass

    parcel = Parcel.of(sent)
    shutil.rmtree(home.parent)
    opened = parcel.opened(tmp_path / "worker")
    assert opened.profiles[""].sha256 == sha256
    assert World(opened.profiles, opened.scene).model.body_mass.tolist() == masses_kg.tolist()
