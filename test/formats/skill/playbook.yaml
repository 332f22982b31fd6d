schema: dvidia.playbook/v1
recovery_m: null
retreat_m_s: 0.08
completion: {}
responses:
  fast_tool:
    do: hold
    message: The tool moved too fast, so the arm stands still.
    recovery: Report the run, and start again from home.
  hard_push:
    do: hold
    message: The tool pushed too hard, so the arm stands still.
    recovery: Jog the arm free, check the part, and start again from home.
  silent_wrench:
    do: hold
    message: The force sensor went silent, so the arm stands still.
    recovery: Restore the sensor, jog the arm free, and start again from home.
  person:
    do: hold
    message: Someone entered the cell, so the arm stands still.
    recovery: When the cell is clear, jog the arm free and start again from home.
  robot_stopped:
    do: halt
    message: The robot stopped itself, or its emergency stop was pressed.
    recovery: Clear the cause on the pendant, jog the arm free, and start again from home.
