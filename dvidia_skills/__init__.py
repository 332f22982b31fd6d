"""Learning a skill, and the evidence for releasing it. The names below are the public API."""

from dvidia_skills.training.policy import TrainedPolicy, load_trained

__all__ = ["TrainedPolicy", "load_trained"]
