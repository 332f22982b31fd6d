# For move_group. With a tf_prefix, put it before each joint.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager

trajectory_execution:
  execution_duration_monitoring: false  # The speed slider may stretch a trajectory without limit.

moveit_simple_controller_manager:
  controller_names: [scaled_joint_trajectory_controller, robotiq_gripper_controller]
  scaled_joint_trajectory_controller:
    type: FollowJointTrajectory
    action_ns: follow_joint_trajectory
    default: true
    joints:
      - shoulder_pan_joint
      - shoulder_lift_joint
      - elbow_joint
      - wrist_1_joint
      - wrist_2_joint
      - wrist_3_joint
  robotiq_gripper_controller:
    type: ParallelGripperCommand  # GripperCommand, if launched with that gripper_action
    action_ns: gripper_cmd
    default: true
    joints: [robotiq_85_left_knuckle_joint]
