"""Small synthetic robot descriptions for the tests."""

import numpy as np

from dvidia_hw.ur.joints import JOINTS, LINKS
from dvidia_sim import load_profile

LIMIT = '<limit lower="-2" upper="2" effort="50" velocity="2"/>'


def words(values):
    return " ".join(repr(float(value)) for value in values)


def origin(xyz=(0, 0, 0), rpy=(0, 0, 0)):
    return f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/>'


def inertial(mass_kg, com_m=(0, 0, 0), gyration_m=(0.03, 0.035, 0.04), rpy=(0, 0, 0)):
    xx, yy, zz = mass_kg * np.square(gyration_m)
    tensor = f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>'
    return f'<inertial>{origin(com_m, rpy)}<mass value="{mass_kg}"/>{tensor}</inertial>'


def solid(geometry, xyz=(0, 0, 0)):
    """Return a shape that is both drawn and collided with."""
    inside = f"{origin(xyz)}<geometry>{geometry}</geometry>"
    return f"<visual>{inside}</visual><collision>{inside}</collision>"


def box(size_m, xyz=(0, 0, 0)):
    return solid(f'<box size="{words(size_m)}"/>', xyz)


def link(name, parent, kind="fixed", xyz=(0, 0, 0), rpy=(0, 0, 0), **options):
    """Return a link and its joint. The options are `joint`, `axis`, `limit` and `body`."""
    axis = f'<axis xyz="{words(options.get("axis", (0, 0, 1)))}"/>'
    return f"""<link name="{name}">{options.get("body", "")}</link>
        <joint name="{options.get("joint", f"{name}_joint")}" type="{kind}">
          <parent link="{parent}"/><child link="{name}"/>{origin(xyz, rpy)}
          {"" if kind == "fixed" else axis + options.get("limit", LIMIT)}
        </joint>\n"""


def write(path, *parts):
    path.write_text(f'<robot name="cell"><link name="world"/>\n{"".join(parts)}</robot>\n')
    return path


def small_arm(prefix="", parent="world", xyz=(0, 0, 0), rpy=(0, 0, 0)):
    """Return a turret with two 0.3 m links, level along +x at 0.2 m. Its boxes overlap."""
    bar = inertial(1, (0.15, 0, 0)) + box((0.34, 0.04, 0.04), (0.15, 0, 0))
    turret = inertial(1, (0, 0, 0.05)) + box((0.06, 0.06, 0.14), (0, 0, 0.05))
    base = box((0.1, 0.1, 0.12), (0, 0, 0.05))
    names = [prefix + name for name in ("base_link", "turret", "upper", "fore", "tool0")]
    return (
        link(names[0], parent, xyz=xyz, rpy=rpy, body=base)
        + link(names[1], names[0], "revolute", (0, 0, 0.1), body=turret)
        + link(names[2], names[1], "revolute", (0, 0, 0.1), axis=(0, 1, 0), body=bar)
        + link(names[3], names[2], "revolute", (0.3, 0, 0), axis=(0, 1, 0), body=bar)
        + link(names[4], names[3], xyz=(0.32, 0, 0), rpy=(0, np.pi / 2, 0))
    )


def ur_arm(model="ur5e", prefix="", xyz=(0, 0, 0), rpy=(0, 0, 0), has_masses=True):
    """Return a UR with a bundled profile's lengths, masses and limits, and no shapes."""
    arm = load_profile(model).arm
    text = link(f"{prefix}base_link", "world", xyz=xyz, rpy=rpy)
    text += link(f"{prefix}base_link_inertia", f"{prefix}base_link", rpy=(0, 0, np.pi))
    for j, parent in enumerate(("base_link_inertia", *LINKS[:-1])):
        text += link(
            prefix + LINKS[j],
            prefix + parent,
            "revolute",
            arm.origin_xyz_m[j],
            arm.origin_rpy_rad[j],
            joint=prefix + JOINTS[j],
            limit=f'<limit lower="-6" upper="6" effort="{arm.max_effort_nm[j]}" velocity="3"/>',
            body=inertial(arm.mass_kg[j], arm.com_m[j]) if has_masses else "",
        )
    return text + link(f"{prefix}tool0", prefix + LINKS[-1])


def random_chain(seed, limit=None):
    """Return 1 to 9 joints of any kind and axis, for an arm that may be tiny or large."""
    rng = np.random.default_rng(seed)
    length_m, count = 10 ** rng.uniform(-1.3, -0.2), rng.integers(1, 10)
    mass_kg = 200 * length_m**2.5 * 10 ** rng.uniform(-0.5, 0.5)
    text, parent = "", "world"
    for j in range(count):
        kind = rng.choice(["revolute", "revolute", "continuous", "prismatic"])
        end = length_m / 2 if kind == "prismatic" else 2.5
        limits = f'<limit lower="{-end}" upper="{end}" {limit or ""}/>'
        com_m, xyz_m = rng.uniform(-0.5, 0.5, (2, 3)) * length_m
        rpy, inertia_rpy, axis = rng.uniform(-3, 3, (3, 3))
        gyration_m = length_m * rng.uniform(0.15, 0.2, 3)
        body = inertial(mass_kg * 0.7**j, com_m, gyration_m, inertia_rpy)
        text += link(f"l{j}", parent, kind, xyz_m, rpy, axis=axis, limit=limits, body=body)
        lump = inertial(0.2 * mass_kg * 0.7**j, com_m, gyration_m)
        text += link(f"f{j}", f"l{j}", xyz=com_m, rpy=inertia_rpy, body=lump)
        parent = f"f{j}"
    return text + link("tool0", parent, xyz=(0, 0, length_m / 4), rpy=rng.uniform(-3, 3, 3))
