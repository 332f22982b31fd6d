"""servoj's gain and lookahead, as a recording holds them in its `about`."""

from collections.abc import Mapping
from contextlib import suppress
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Notice

# The driver's names for its parameters. They are also a log's columns, and keys of `about`.
GAIN, LOOKAHEAD = "servoj_gain", "servoj_lookahead_time"
SETTINGS = (GAIN, LOOKAHEAD)
_DRIVER = "ur_robot_driver/"


def settings_in_description(urdf: str, joint_name: str) -> dict[str, float]:
    """Return the settings of the UR driver that has this joint. Mock hardware ignores its own."""
    settings = {}
    with suppress(ParseError, DefusedXmlException, ValueError):
        for component in fromstring(urdf).iterfind("ros2_control"):
            is_driver = component.findtext("hardware/plugin", "").strip().startswith(_DRIVER)
            if is_driver and joint_name in (j.get("name") for j in component.iterfind("joint")):
                for parameter in component.iterfind("hardware/param"):
                    if (name := parameter.get("name")) in SETTINGS:
                        settings[name] = float(parameter.text or "")
    return {name: value for name, value in settings.items() if np.isfinite(value)}


class SettingsInColumns:
    """Keeps the first value of each setting in a log's columns."""

    def __init__(self) -> None:
        self.settings: dict[str, float] = {}

    def add(self, columns: Mapping[str, Floats]) -> list[Notice]:
        """Add the next rows, and return a warning for each setting that changes in them."""
        notices = []
        for name in (name for name in SETTINGS if name in columns):
            values = columns[name][~np.isnan(columns[name])]
            if len(values) and np.any(values != self.settings.setdefault(name, float(values[0]))):
                message = f"{name} changes during the log, and only its first value was read."
                notices.append(Notice("servoj_changes", f"{message} Split the log there."))
        return notices
