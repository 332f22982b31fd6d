"""Stable-Baselines3's PPO on Reach-v1, with all its defaults and no wrapper."""

import sys
import time

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import dvidia_sim.environments  # noqa: F401
from dvidia_skills.sweeps.statistics import rate

ID, MIN_SUCCESS, MAX_TRAINING_S = "dvidia/Reach-v1", 0.9, 600
STEPS, TRIALS = 150_000, 200

if __name__ == "__main__":
    torch.set_num_threads(1)
    started_s = time.perf_counter()
    model = PPO("MlpPolicy", gym.make(ID), seed=0).learn(STEPS)
    took_s = time.perf_counter() - started_s
    env, successes = gym.make(ID, group="confirmation"), []
    for trial in range(TRIALS):
        (observation, _), ended = env.reset(seed=10_000 + trial), False
        while not ended:
            action, _ = model.predict(observation, deterministic=True)
            observation, _, terminated, truncated, info = env.step(action)
            ended = terminated or truncated
        successes.append(info["is_success"])
    found = rate(successes)
    low, high = found["interval"]
    print(f"After {model.num_timesteps} steps in {took_s:.0f} s, it reaches the point in", end=" ")
    print(f"{found['count']} of {TRIALS} new trials ({low:.0%} to {high:.0%}).")
    sys.exit(found["rate"] < MIN_SUCCESS or took_s > MAX_TRAINING_S)
