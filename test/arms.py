"""Made-up arms and bags, for tests that need no simulation."""

from mcap.writer import Writer

from dvidia_core.arm import Arm
from dvidia_hw.ros import wire


def arm_with(names, **changes):
    """Return an arm of hinges that all lie at the origin, but for `changes`."""
    zero = [[0, 0, 0]] * len(names)
    values = {
        "model": "test", "joint_names": names, "joint_types": "hinge", "link_names": names,
        "base_rpy_rad": zero[0], "tool_link": names[-1], "tool0_xyz_m": zero[0],
        "tool0_rpy_rad": zero[0], "control_period_s": 0.01, "effort": "torque",
        "has_wrench_sensor": False, "origin_xyz_m": zero, "origin_rpy_rad": zero, "mass_kg": 1,
        "com_m": zero, "inertia_rpy_rad": zero, "inertia_kgm2": [[1, 1, 1, 0, 0, 0]] * len(names),
        "max_effort_nm": 100, "max_velocity_rad_s": 3, "range_rad": [[-3, 3]] * len(names),
        "home_rad": 0,
    }  # fmt: skip
    return Arm(**values | changes)


def write_bag(path, times_s, messages):
    """`messages(time_s)` yields the topic and the content of each message at that time."""
    with path.open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start(profile="ros2")
        for time_s in times_s:
            for topic, message in messages(time_s):
                if topic not in channels:
                    schema = writer.register_schema(topic.type, "ros2msg", b"")
                    channels[topic] = writer.register_channel(topic.under("/"), "cdr", schema)
                time_ns = wire.nanoseconds(time_s)
                writer.add_message(channels[topic], time_ns, wire.serialize(message), time_ns)
        writer.finish()
    return path
