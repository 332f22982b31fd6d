"""The topics that a robot's signals travel on, relative to its namespace."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from dvidia_core.errors import InputError, suggest

REPLAY = "/replay"
TWIN = "/twin"
TWIN_NODE = "dvidia_twin"  # It serves the twin to ros2_control.
FIDELITY = "/fidelity"
RTDE = "/fidelity/rtde"


class Topic(NamedTuple):
    name: str
    type: str

    def under(self, namespace: str) -> str:
        return "/" + "/".join(part for part in (namespace.strip("/"), self.name) if part)

    def of_arm(self, tf_prefix: str | None) -> "Topic":
        """Return this topic as it is named where several arms share one controller manager."""
        return self._replace(name=(tf_prefix or "") + self.name)


# The UR driver's.
JOINT_STATES = Topic("joint_states", "sensor_msgs/msg/JointState")
TCP_POSE = Topic("tcp_pose_broadcaster/pose", "geometry_msgs/msg/PoseStamped")
WRENCH = Topic("force_torque_sensor_broadcaster/wrench", "geometry_msgs/msg/WrenchStamped")
SAFETY_MODE = Topic("io_and_status_controller/safety_mode", "ur_dashboard_msgs/msg/SafetyMode")
IO_STATES = Topic("io_and_status_controller/io_states", "ur_msgs/msg/IOStates")
PROGRAM_RUNNING = Topic("io_and_status_controller/robot_program_running", "std_msgs/msg/Bool")
SPEED_SCALING = Topic("speed_scaling_state_broadcaster/speed_scaling", "std_msgs/msg/Float64")
FREEDRIVE = Topic("freedrive_mode_controller/enable_freedrive_mode", "std_msgs/msg/Bool")
DESCRIPTION = Topic("robot_description", "std_msgs/msg/String")
# Every interface's value. Only here can a listener see what the real gripper is asked.
INTERFACE_NAMES = Topic(
    "controller_manager/introspection_data/names", "pal_statistics_msgs/msg/StatisticsNames"
)
INTERFACE_VALUES = Topic(
    "controller_manager/introspection_data/values", "pal_statistics_msgs/msg/StatisticsValues"
)
IMU = Topic("imu/data", "sensor_msgs/msg/Imu")  # as IMU drivers name it
OBJECT_POSE = Topic("object_pose", TCP_POSE.type)  # from the lab's tracker
MARKER_POSE = Topic("marker_pose", TCP_POSE.type)  # from the lab's detector
# In no namespace.
TF = Topic("tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("tf_static", TF.type)
DIAGNOSTICS = Topic("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
# Under a controller's name. We only ever listen to these.
CONTROLLER_STATE = Topic("controller_state", "control_msgs/msg/JointTrajectoryControllerState")
FORWARD_COMMANDS = Topic("commands", "std_msgs/msg/Float64MultiArray")
# Ours: no driver topic carries RTDE's targets or the gripper's requests, or says that its data is
# synthetic. The rest stand for what a replay must not publish under its own name.
JOINT_TARGETS = Topic("joint_targets", "trajectory_msgs/msg/JointTrajectory")
JOINT_SETPOINTS = Topic("joint_setpoints", JOINT_TARGETS.type)
HELD_SETPOINTS = Topic("held_joint_setpoints", JOINT_TARGETS.type)
GRIPPER_REQUESTS = Topic("gripper_requests", JOINT_STATES.type)
RTDE_WRENCH = Topic("rtde_wrench", WRENCH.type)
STATUS = Topic("robot_status", JOINT_STATES.type)
NEIGHBOUR_STATES = Topic("neighbour_joint_states", JOINT_STATES.type)
PROVENANCE = Topic("provenance", "std_msgs/msg/String")
# A shadow's own world, for drawing it.
QPOS = Topic("qpos", "std_msgs/msg/Float64MultiArray")
CONTACTS = Topic("contacts", QPOS.type)

OWN_COMMANDS = (JOINT_TARGETS, JOINT_SETPOINTS, HELD_SETPOINTS)
MEASURED = (JOINT_STATES, TCP_POSE, WRENCH, RTDE_WRENCH)
# Whether the robot follows its commands.
MODES = (STATUS, SAFETY_MODE, PROGRAM_RUNNING, SPEED_SCALING, FREEDRIVE)
INTERFACES = (INTERFACE_NAMES, INTERFACE_VALUES)
UNSTAMPED = (FORWARD_COMMANDS, SAFETY_MODE, IO_STATES, PROGRAM_RUNNING, SPEED_SCALING, FREEDRIVE)
LATCHED = (PROVENANCE, SAFETY_MODE, PROGRAM_RUNNING, DESCRIPTION, INTERFACE_NAMES, TF_STATIC)


def is_twin(namespace: str) -> bool:
    """Return whether a shadow publishes there: under `/twin`, or under `/twin/NAME`."""
    return namespace == TWIN or namespace.startswith(f"{TWIN}/")


def is_rtde(namespace: str | None) -> bool:
    """Return whether an RTDE relay publishes there. It has one arm, with no tf_prefix."""
    return f"{namespace}/".startswith(f"{RTDE}/")


def is_forward_position(controller: str) -> bool:
    """Return whether a forward controller takes positions. Only its name can tell."""
    return "position" in controller and "gripper" not in controller


def command_source(name: str, type_name: str) -> tuple[str, Topic] | None:
    """Return the namespace and kind of a topic, if it has commands that can be replayed."""
    parent, _, leaf = name.rpartition("/")
    namespace, _, controller = parent.rpartition("/")
    if (topic := Topic(leaf, type_name)) in OWN_COMMANDS:
        return parent or "/", topic
    if type_name == CONTROLLER_STATE.type and leaf in (CONTROLLER_STATE.name, "state"):
        return namespace or "/", CONTROLLER_STATE
    if topic == FORWARD_COMMANDS and is_forward_position(controller):
        return namespace or "/", FORWARD_COMMANDS
    return None


def command_topics(
    types: Mapping[str, str], tf_prefix: str | None = None
) -> dict[str, dict[str, Topic]]:
    """Return each robot's command topics, by namespace and name.

    Targets make its setpoints needless, and so do stamped forward commands the unstamped ones.
    With `tf_prefix`, the forward commands of other arms are left out.
    """
    found: dict[str, dict[str, Topic]] = {}
    for name, type_name in sorted(types.items()):
        superseded = name.endswith("/state") and f"{name[:-5]}{CONTROLLER_STATE.name}" in types
        if (source := command_source(name, type_name)) and not superseded:
            found.setdefault(source[0], {})[name] = source[1]
    if tf_prefix is not None:
        found = {n: _without_other_arms(topics, n, tf_prefix) for n, topics in found.items()}
    for namespace, topics in found.items():
        if JOINT_TARGETS in topics.values():
            found[namespace] = {JOINT_TARGETS.under(namespace): JOINT_TARGETS}
        elif HELD_SETPOINTS in topics.values():
            found[namespace] = {
                n: topic for n, topic in topics.items() if topic != FORWARD_COMMANDS
            }
    return found


def _without_other_arms(
    topics: dict[str, Topic], namespace: str, tf_prefix: str
) -> dict[str, Topic]:
    """Forward commands name no joints, so only their controller's name shows whose they are."""
    controllers = {name: name.removeprefix(namespace.rstrip("/")).split("/")[1] for name in topics}
    arm = tf_prefix.strip("_/")
    own = {name for name in topics if arm and f"_{arm}_" in f"_{controllers[name]}_"}
    if not own:  # No controller is named after this arm, so it has those with the usual names.
        own = {
            name
            for name in topics
            if not controllers[name].endswith("_forward_position_controller")
        }
    return {
        name: topic for name, topic in topics.items() if topic != FORWARD_COMMANDS or name in own
    }


def gripper_interfaces(
    namespace: str, types: Mapping[str, str], tf_prefix: str | None = None
) -> dict[str, Topic]:
    """Return the topics that reveal a gripper's requests, unless they have their own topic."""
    controller = Topic("robotiq_gripper_controller/", "")
    controllers = controller.under(namespace), controller.of_arm(tf_prefix).under(namespace)
    requests = (
        GRIPPER_REQUESTS.under(namespace),
        GRIPPER_REQUESTS.of_arm(tf_prefix).under(namespace),
    )
    has_gripper = any(name.startswith(controllers) for name in types)
    if not has_gripper or any(name in types for name in requests):
        return {}
    return {name: topic for topic in INTERFACES if (name := topic.under(namespace)) in types}


def prefixed_topics(
    topics: Iterable[Topic], namespace: str, types: Mapping[str, str]
) -> dict[str, Topic]:
    """Return the names under which any arm of a shared controller manager has one of `topics`."""
    start = re.escape(namespace.rstrip("/") + "/")
    return {
        name: topic
        for topic in topics
        for name, type_name in types.items()
        if type_name == topic.type and re.fullmatch(rf"{start}\w+_{re.escape(topic.name)}", name)
    }


def namespaces_with(topic: Topic, types: Mapping[str, str]) -> list[str]:
    """Return the namespaces that have `topic`. A twin's counts only if there is no other."""
    found = sorted(
        name.removesuffix(f"/{topic.name}") or "/"
        for name, type_name in types.items()
        if type_name == topic.type and name.endswith(f"/{topic.name}")
    )
    return robots_among(found) or found


def robots_among(namespaces: Collection[str]) -> list[str]:
    """Return the namespaces that are not a twin's. If RTDE's is there, only that counts."""
    return [RTDE] if RTDE in namespaces else [n for n in namespaces if not is_twin(n)]


def named_topic(
    name: str, kinds: Sequence[Topic], types: Mapping[str, str], source: object
) -> tuple[str, Topic]:
    """Return the full name and the kind of a topic that the user named, or raise `InputError`."""
    name, wanted = "/" + name.lstrip("/"), dict.fromkeys(kind.type for kind in kinds)
    fitting = [other for other, type_name in types.items() if type_name in wanted]
    if name not in fitting:
        remedy = suggest(name, fitting) if fitting else "it has none of that type"
        raise InputError(source, f"has no {' or '.join(wanted)} topic {name}", remedy)
    of_type = [kind for kind in kinds if kind.type == types[name]]
    return name, next((kind for kind in of_type if name.endswith(f"/{kind.name}")), of_type[0])
