"""The robots of a world, as one of them sees the others."""

from collections.abc import Mapping

from dvidia_core import poses
from dvidia_core.neighbours import Neighbour
from dvidia_sim.profile.schema import Profile


def neighbours_of(
    name: str, profiles: Mapping[str, Profile], tf_prefixes: Mapping[str, str]
) -> tuple[Neighbour, ...]:
    """Return the robots other than `name`, with their poses in its `base` frame."""
    base_T_world = poses.invert(profiles[name].world_T_base)
    return tuple(
        Neighbour(
            other,
            profile.arm,
            profile.tool0_T_tcp,
            poses.compose(base_T_world, profile.world_T_base),
            tf_prefixes[other],
        )
        for other, profile in profiles.items()
        if other != name
    )
