"""docs/skill.md, from the user's own files to a learned policy that runs on the sim."""

import shutil
import subprocess
import sys
import unittest
from contextlib import chdir, closing

import harness
import numpy as np
import tutorial
from client import Client
from harness import FOLDER, Launched

from dvidia_hw import Signal, read_recording

STATION_BASE_M = np.array([-0.5, -0.05])


def generate_test_description():
    return harness.nothing()


class TestTutorial(unittest.TestCase):
    def test_the_policy_presses_the_button(self):
        shutil.copytree(tutorial.ROOT / "examples/button", FOLDER / "examples/button")
        self.enterContext(chdir(FOLDER))
        subprocess.run([sys.executable, tutorial.__file__], check=True)

        _, launch, run = tutorial.commands()
        self.enterContext(Launched(*launch[3:]))
        self.enterContext(closing(Client())).wait_until_up(harness.CONTROLLERS)
        done = subprocess.run(run, capture_output=True, text=True, timeout=200)
        assert (done.returncode, "it ended done" in done.stdout) == (0, True), done.stderr
        recording = read_recording("out/run/run.mcap")
        assert abs(recording[Signal.TCP_POSE].values[-1, :2] - STATION_BASE_M).max() < 0.015
        # The spring takes 4 N where the switch closes, and 11 N at its end.
        assert 4 < -recording[Signal.WRENCH].values[-20:, 2].mean() < 11
