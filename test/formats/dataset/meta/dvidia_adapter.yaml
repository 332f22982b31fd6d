schema: dvidia.lerobot-adapter/v1
state:
  feature: observation.state
  joints:
    - shoulder_pan_joint.pos
    - shoulder_lift_joint.pos
    - elbow_joint.pos
    - wrist_1_joint.pos
    - wrist_2_joint.pos
    - wrist_3_joint.pos
  unit: rad
  gripper:
    name: gripper.pos
    open: 0
    closed: 0.7929
  unused: []
action:
  feature: dvidia.sent
  joints:
    - shoulder_pan_joint.pos
    - shoulder_lift_joint.pos
    - elbow_joint.pos
    - wrist_1_joint.pos
    - wrist_2_joint.pos
    - wrist_3_joint.pos
  unit: rad
  gripper:
    name: gripper.pos
    open: 0
    closed: 0.7929
  unused: []
  level: setpoint
synthetic: true
