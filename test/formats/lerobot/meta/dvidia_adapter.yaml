schema: dvidia.lerobot-adapter/v1
state:
  feature: observation.state
  joints: [pan, lift, elbow, wrist_1, wrist_2, wrist_3]
  unit: deg
  gripper: {name: gripper, open: 0, closed: 100}
action:
  feature: action
  joints: [pan, lift, elbow, wrist_1, wrist_2, wrist_3]
  unit: deg
  unused: [gripper]
  level: held_setpoint
synthetic: true
