"""Find the table's height by touch, with ur_rtde. Nothing here knows of the twin.

python examples/urscript/touch_table.py 127.0.0.1
"""

import sys

from rtde_control import RTDEControlInterface
from rtde_receive import RTDEReceiveInterface

ABOVE_THE_TABLE = [-0.4, -0.35, 0.06, 2.2214, 2.2214, 0]  # The tool points down.
DOWN_M_S = [0, 0, -0.03, 0, 0, 0]

if __name__ == "__main__":
    control, state = RTDEControlInterface(sys.argv[1]), RTDEReceiveInterface(sys.argv[1])
    try:
        if not (control.moveL(ABOVE_THE_TABLE) and control.moveUntilContact(DOWN_M_S)):
            sys.exit("The arm did not reach the table.")
        print(f"The tool touches the table at z = {1000 * state.getActualTCPPose()[2]:.1f} mm.")
    finally:
        control.stopScript()
