# The names follow no convention, so the launch must find each arm's controllers by what they hold.
controller_manager:
  ros__parameters:
    update_rate: 125
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    io_left: {type: ur_controllers/GPIOController}
    motion_left: {type: joint_trajectory_controller/JointTrajectoryController}
    io_right: {type: ur_controllers/GPIOController}
    motion_right: {type: joint_trajectory_controller/JointTrajectoryController}

io_left:
  ros__parameters:
    tf_prefix: left_

motion_left:
  ros__parameters:
    joints:
      - left_shoulder_pan_joint
      - left_shoulder_lift_joint
      - left_elbow_joint
      - left_wrist_1_joint
      - left_wrist_2_joint
      - left_wrist_3_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]

io_right:
  ros__parameters:
    tf_prefix: right_

motion_right:
  ros__parameters:
    joints:
      - right_shoulder_pan_joint
      - right_shoulder_lift_joint
      - right_elbow_joint
      - right_wrist_1_joint
      - right_wrist_2_joint
      - right_wrist_3_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
