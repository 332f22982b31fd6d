"""A policy from `dvidia train`."""

from pathlib import Path

from dvidia_skills import load_trained

FILES = ["network.json", "weights.safetensors"]
INTERFACE = {'action': 'twist',
 'rate_hz': 10,
 'axes': ['x', 'y', 'z'],
 'action_scale': 1.0,
 'frame': 'world',
 'cameras': [],
 'embodiment': '098e94c14256531986b9ac623fa8825fc7cb734774c9d281a663b580e90b2430'}
TRAINED = load_trained(Path(__file__).parent)


def Policy(task):
    return TRAINED.start()
