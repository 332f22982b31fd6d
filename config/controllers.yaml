# For the twin and the robot alike, under the drivers' own names and in any namespace.
# The launch files leave out a controller that is not installed, or start its successor.
/**/controller_manager:
  ros__parameters:
    enforce_command_limits: false  # It would limit from the lagging position, as the UR driver warns.
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    force_torque_sensor_broadcaster: {type: force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster}
    tcp_pose_broadcaster: {type: pose_broadcaster/PoseBroadcaster}
    speed_scaling_state_broadcaster: {type: ur_controllers/SpeedScalingStateBroadcaster}
    io_and_status_controller: {type: ur_controllers/GPIOController}
    ur_configuration_controller: {type: ur_controllers/URConfigurationController}
    friction_model_controller: {type: ur_controllers/FrictionModelController}
    gravity_update_controller: {type: ur_controllers/GravityUpdateController}
    scaled_joint_trajectory_controller: {type: ur_controllers/ScaledJointTrajectoryController}
    joint_trajectory_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    passthrough_trajectory_controller: {type: ur_controllers/PassthroughTrajectoryController}
    forward_position_controller: {type: position_controllers/JointGroupPositionController}
    forward_velocity_controller: {type: velocity_controllers/JointGroupVelocityController}
    forward_effort_controller: {type: effort_controllers/JointGroupEffortController}
    force_mode_controller: {type: ur_controllers/ForceModeController}
    freedrive_mode_controller: {type: ur_controllers/FreedriveModeController}
    tool_contact_controller: {type: ur_controllers/ToolContactController}
    motion_primitive_forward_controller: {type: motion_primitives_controllers/MotionPrimitivesForwardController}
    robotiq_gripper_controller: {type: parallel_gripper_action_controller/GripperActionController}
    robotiq_activation_controller: {type: robotiq_controllers/RobotiqActivationController}

/**/force_torque_sensor_broadcaster:
  ros__parameters:
    sensor_name: $(var tf_prefix)tcp_fts_sensor
    frame_id: $(var tf_prefix)tool0_controller

/**/gravity_update_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/tcp_pose_broadcaster:
  ros__parameters:
    pose_name: $(var tf_prefix)tcp_pose
    frame_id: $(var tf_prefix)base
    tf:
      child_frame_id: $(var tf_prefix)tool0_controller

/**/scaled_joint_trajectory_controller:
  ros__parameters:
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    constraints:
      stopped_velocity_tolerance: 0.2
      $(var tf_prefix)shoulder_pan_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)shoulder_lift_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)elbow_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_1_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_2_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_3_joint: {trajectory: 0.2, goal: 0.1}
    speed_scaling_interface_name: $(var tf_prefix)speed_scaling/speed_scaling_factor

/**/joint_trajectory_controller:
  ros__parameters:
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    constraints:
      stopped_velocity_tolerance: 0.2
      $(var tf_prefix)shoulder_pan_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)shoulder_lift_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)elbow_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_1_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_2_joint: {trajectory: 0.2, goal: 0.1}
      $(var tf_prefix)wrist_3_joint: {trajectory: 0.2, goal: 0.1}

/**/passthrough_trajectory_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint
    state_interfaces: [position, velocity]
    speed_scaling_interface_name: $(var tf_prefix)speed_scaling/speed_scaling_factor

/**/forward_position_controller:
  ros__parameters:
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint

/**/forward_velocity_controller:
  ros__parameters:
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint

/**/forward_effort_controller:
  ros__parameters:
    joints:
      - $(var tf_prefix)shoulder_pan_joint
      - $(var tf_prefix)shoulder_lift_joint
      - $(var tf_prefix)elbow_joint
      - $(var tf_prefix)wrist_1_joint
      - $(var tf_prefix)wrist_2_joint
      - $(var tf_prefix)wrist_3_joint

/**/robotiq_gripper_controller:
  ros__parameters:
    joint: $(var tf_prefix)robotiq_85_left_knuckle_joint
    # The names that the Robotiq driver really exports. Their units are m/s and N.
    max_velocity_interface: $(var tf_prefix)robotiq_85_left_knuckle_joint/set_gripper_max_velocity
    max_effort_interface: $(var tf_prefix)robotiq_85_left_knuckle_joint/set_gripper_max_effort
    max_velocity: 0.15
    max_effort: 117.5
    goal_tolerance: 0.02
    # That driver's velocity is always zero, so a stall is only a goal not reached in this time.
    # A whole stroke takes 0.7 s at 0.15 m/s, and 2 s at 0.04 m/s.
    allow_stalling: true
    stall_timeout: 2.0

/**/speed_scaling_state_broadcaster:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/io_and_status_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/ur_configuration_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/friction_model_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/force_mode_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/freedrive_mode_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/tool_contact_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"

/**/motion_primitive_forward_controller:
  ros__parameters:
    tf_prefix: "$(var tf_prefix)"
