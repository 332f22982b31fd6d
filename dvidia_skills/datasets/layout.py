"""The files and features of a LeRobotDataset v3. Each episode has files of its own."""

from typing import Any

from dvidia_sim.tasks.observations import is_of_a_robot
from dvidia_skills.datasets.sidecar import Interface

CHUNK = 1000  # files in a folder
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES, TASKS = "meta/episodes/chunk-000/file-000.parquet", "meta/tasks.parquet"
STATE, ENVIRONMENT, ACTION, SENT = (
    "observation.state",
    "observation.environment_state",
    "action",
    "dvidia.sent",
)
_SCALARS = {
    "next.success": "bool",
    "timestamp": "float32",
    **dict.fromkeys(("frame_index", "episode_index", "index", "task_index"), "int64"),
}


def data_file(episode: int) -> str:
    return DATA_PATH.format(chunk_index=episode // CHUNK, file_index=episode % CHUNK)


def video_file(episode: int, camera: str) -> str:
    chunk, file = divmod(episode, CHUNK)
    return VIDEO_PATH.format(video_key=image_feature(camera), chunk_index=chunk, file_index=file)


def feature(observation: str) -> str:
    return f"observation.{observation.replace('/', '.')}"  # LeRobot allows no slash.


def image_feature(camera: str) -> str:
    return feature(f"images.{camera}")


def environment_keys(interface: Interface) -> list[str]:
    """Return the observations that are neither a robot's own nor the clock."""
    return [key for key in interface.observations if not is_of_a_robot(key) and key != "time_s"]


def features_of(interface: Interface) -> dict[str, dict[str, Any]]:
    """Return info.json's `features`."""

    def vector(size: int, names: Any = None) -> dict[str, Any]:
        return {"dtype": "float32", "shape": [size], "names": names and [*names]}

    named = {STATE: interface.states, ACTION: interface.actions, SENT: interface.sent}
    features = {name: vector(len(names), names) for name, names in named.items()}
    if size := sum(interface.observations[key] for key in environment_keys(interface)):
        features[ENVIRONMENT] = vector(size)
    features |= {feature(key): vector(size) for key, size in interface.observations.items()}
    for name, camera in interface.cameras.items():
        video = {"height": camera.height, "width": camera.width, "channels": 3}
        video |= {"fps": interface.control.rate_hz}
        features[image_feature(name)] = {
            "dtype": "video",
            "shape": [camera.height, camera.width, 3],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": value for key, value in video.items()}
            | {"video.codec": "h264", "video.pix_fmt": "yuv420p", "is_depth_map": False},
        }
    return features | {n: {"dtype": t, "shape": [1], "names": None} for n, t in _SCALARS.items()}
