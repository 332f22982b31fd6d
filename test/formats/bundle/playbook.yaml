schema: dvidia.playbook/v1
recovery_m:
  - -0.5
  - 0.1
  - 0.15
retreat_m_s: 0.08
completion:
  reach:
    within_m: 0.002
    force_n: null
    between_m: null
  place:
    within_m: 0.005
    force_n: null
    between_m: null
  press_fit:
    within_m: 0.002
    force_n:
      - 10.0
      - 55.0
    between_m:
      - 0.005
      - 0.015
responses:
  hard_push:
    do: retreat
    message: The insertion took too much force, and was stopped.
    recovery: Set the part aside. Check the fixture's place and the lot, then start again.
  completion:
    do: retreat
    message: The policy said that it was done, but depth and force do not agree.
    recovery: Set the part aside, and report the run.
  handoff:
    do: hand_over
    message: The arm has left the work, and is yours.
    recovery: Finish by hand, release the request, and start again from home.
  person:
    do: hold
    message: Someone entered the cell, so the arm stands still.
    recovery: When the cell is clear, jog the arm out of the fixture and start again.
  silent_wrench:
    do: hold
    message: The force sensor went silent, so the arm stands still.
    recovery: Restore the sensor, jog the arm out of the fixture, and zero the sensor.
  fast_tool:
    do: hold
    message: The tool moved too fast, so the arm stands still.
    recovery: Report the run, and start again from home.
  robot_stopped:
    do: halt
    message: The robot stopped itself, or its emergency stop was pressed.
    recovery: Clear the cause on the pendant, jog the arm free, and start again from home.
