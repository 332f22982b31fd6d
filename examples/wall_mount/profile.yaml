# The URDF gives the links, the mount, the tool and the table. The bundled profile adds the drives.
schema: dvidia.profile/v2
extends: ur10e
description: cell.urdf
tool: {tcp_xyz_m: [0, 0, 0.2]}
arm: {home_rad: [0.71, -2.11, 2.07, -3.1, -2.28, 3.14]}
