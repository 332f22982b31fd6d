"""Policies that learn nothing, for shoe.py. It copies this file next to its demonstrations."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

FILES = ["demonstrations.npz"]
STORED = dict(np.load(Path(__file__).with_name("demonstrations.npz")))
# The neighbour is sought among the few numbers that the teacher steers by, which is its best case.
KEYS, SPREAD = STORED["keys"], STORED["inputs"].std(axis=0)
TREE = KDTree(STORED["inputs"] / SPREAD)


def Replay(task):
    actions = iter(STORED["replayed"])
    return lambda observation: next(actions, STORED["replayed"][-1])


def Nearest(task):
    def act(observation):
        inputs = np.concatenate([observation[key] for key in KEYS])
        return STORED["actions"][TREE.query(inputs / SPREAD)[1]]

    return act
