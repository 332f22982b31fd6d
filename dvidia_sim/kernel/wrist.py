"""The force and torque sensor in the flange. A wrench is force, then torque."""

from typing import Annotated

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, compiled
from dvidia_core.vectors import cross, into, plus, scaled, store, vector
from dvidia_sim.kernel.rigid_arm import RigidArm


class Wrist(Record):
    tool0_site: int
    tcp_tool0_m: Annotated[Floats, 3]
    tool0_R_tcp: Annotated[Floats, 9]


class WristState(Record):
    zero: Annotated[Floats, 6]
    zeroing: bool


@compiled
def weight_wrench(known: RigidArm, world_R_tool0: Floats, out: Floats) -> None:
    """The weight that the controller believes the flange carries, at the flange and in its axes."""
    x, y, z = vector(known.gravity_base_m_s2)
    force_n = scaled(known.load.mass_kg, into(world_R_tool0, (-x, -y, z)))
    store(force_n, out, 0)
    store(cross(vector(known.load.com_m), force_n), out, 3)


@compiled
def move_to_tcp(wrist: Wrist, wrench: Floats) -> None:
    """From the flange in its axes to the TCP in its axes, as the UR driver publishes it."""
    force_n = vector(wrench)
    torque_nm = plus(vector(wrench[3:]), cross(force_n, vector(wrist.tcp_tool0_m)))
    store(into(wrist.tool0_R_tcp, force_n), wrench, 0)
    store(into(wrist.tool0_R_tcp, torque_nm), wrench, 3)
