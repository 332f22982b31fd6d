"""Stable-Baselines3's PPO on Reach-v1, with all its defaults and no wrapper."""

import sys
import time

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import dvidia_sim.environments  # noqa: F401

ID, MIN_SUCCESS, MAX_TRAINING_S = "dvidia/Reach-v1", 0.9, 600
STEPS, TRIALS, SEEDS = 40_000, 200, range(3)


def is_learned(seed: int) -> bool:
    started_s = time.perf_counter()
    model = PPO("MlpPolicy", gym.make(ID), seed=seed).learn(STEPS)
    took_s = time.perf_counter() - started_s
    env, successes = gym.make(ID, group="confirmation"), []
    for trial in range(TRIALS):
        (observation, _), ended = env.reset(seed=10_000 + trial), False
        while not ended:
            action, _ = model.predict(observation, deterministic=True)
            observation, _, terminated, truncated, info = env.step(action)
            ended = terminated or truncated
        successes.append(info["is_success"])
    print(
        f"Seed {seed}: {sum(successes)} of {TRIALS} new trials, after {took_s:.0f} s of training."
    )
    return sum(successes) > MIN_SUCCESS * TRIALS and took_s < MAX_TRAINING_S


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(not all([*map(is_learned, SEEDS)]))
