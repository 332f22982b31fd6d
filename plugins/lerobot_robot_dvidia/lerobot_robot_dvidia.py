"""`--robot.type=dvidia`: the twin, the virtual control box or a physical UR arm."""

from dataclasses import dataclass, field
from typing import Any

from lerobot.cameras import CameraConfig, make_cameras_from_configs
from lerobot.robots import Robot, RobotConfig

from dvidia_skills.follower.follower import Follower, FollowerSettings


@RobotConfig.register_subclass("dvidia")
@dataclass(kw_only=True)
class DvidiaConfig(RobotConfig, FollowerSettings):
    cameras: dict[str, CameraConfig] = field(default_factory=dict)


class Dvidia(Robot):
    config_class, name, record_sent_action = DvidiaConfig, "dvidia", True

    def __init__(self, config: DvidiaConfig) -> None:
        super().__init__(config)
        self._follower, self._devices = Follower(config), make_cameras_from_configs(config.cameras)
        self._shapes = {name: (each.height, each.width, 3) for name, each in config.cameras.items()}
        self.cameras = dict.fromkeys(self._follower.image_shapes) | self._devices
        if self._follower.is_synthetic():
            self.robot_type = "dvidia_synthetic"  # A dataset keeps this.

    @property
    def observation_features(self) -> dict[str, Any]:
        follower = self._follower
        return dict.fromkeys(follower.state_names, float) | follower.image_shapes | self._shapes

    @property
    def action_features(self) -> dict[str, type]:
        return dict.fromkeys(self._follower.action_names, float)

    @property
    def is_connected(self) -> bool:
        return self._follower.is_connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def connect(self, calibrate: bool = True) -> None:
        for camera in self._devices.values():
            camera.connect()
        self._follower.connect()

    def calibrate(self) -> None:
        """The profile holds the calibration."""

    def configure(self) -> None:
        """The profile holds the configuration."""

    def get_observation(self) -> dict[str, Any]:
        images = {name: camera.async_read() for name, camera in self._devices.items()}
        return self._follower.observation() | images

    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        return self._follower.act(action)

    def disconnect(self) -> None:
        self._follower.disconnect()
        for camera in self._devices.values():
            camera.disconnect()
