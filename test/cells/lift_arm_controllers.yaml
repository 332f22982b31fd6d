controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    arm: {type: joint_trajectory_controller/JointTrajectoryController}
    arm_velocity: {type: forward_command_controller/ForwardCommandController}
    forward_position_controller: {type: forward_command_controller/ForwardCommandController}
    left_finger: {type: forward_command_controller/ForwardCommandController}
    right_finger: {type: forward_command_controller/ForwardCommandController}

arm:
  ros__parameters:
    joints: [lift, shoulder, elbow]
    command_interfaces: [position]
    state_interfaces: [position, velocity]

arm_velocity:
  ros__parameters: {joints: [lift, shoulder, elbow], interface_name: velocity}

forward_position_controller:
  ros__parameters: {joints: [lift, shoulder, elbow], interface_name: position}

left_finger:
  ros__parameters: {joints: [left_slide], interface_name: position}

right_finger:
  ros__parameters: {joints: [right_slide], interface_name: effort}
