<?xml version="1.0"?>
<package format="3">
  <name>dvidia</name>
  <version>0.1.0</version>
  <description>A MuJoCo twin of a UR arm, and a measure of how far it is from the robot</description>
  <maintainer email="maintainers@dvidia.invalid">The dvidia authors</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>ament_index_python</buildtool_depend>

  <depend version_gte="4.41.0">controller_manager</depend>
  <depend version_gte="4.41.0">hardware_interface</depend>
  <depend>pluginlib</depend>
  <depend>realtime_tools</depend>

  <!-- The other Python libraries come from pip; pyproject.toml lists them.
       robotiq_driver, which a real gripper needs, is not listed because it is not released. -->
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend condition="$ROS_DISTRO == jazzy or $ROS_DISTRO == kilted">effort_controllers</exec_depend>
  <exec_depend>force_torque_sensor_broadcaster</exec_depend>
  <exec_depend>forward_command_controller</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend condition="$ROS_DISTRO == jazzy">gripper_controllers</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_trajectory_controller</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>moveit_kinematics</exec_depend>
  <exec_depend>moveit_msgs</exec_depend>
  <exec_depend>moveit_planners_ompl</exec_depend>
  <exec_depend>moveit_ros_move_group</exec_depend>
  <exec_depend>moveit_simple_controller_manager</exec_depend>
  <exec_depend>parallel_gripper_controller</exec_depend>
  <exec_depend>pose_broadcaster</exec_depend>
  <exec_depend condition="$ROS_DISTRO == jazzy or $ROS_DISTRO == kilted">position_controllers</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend condition="$ROS_DISTRO == jazzy or $ROS_DISTRO == kilted">robotiq_controllers</exec_depend>
  <exec_depend>robotiq_description</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>shape_msgs</exec_depend>
  <exec_depend>simulation_interfaces</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend version_gte="3.8.0">ur_controllers</exec_depend>
  <exec_depend>ur_dashboard_msgs</exec_depend>
  <exec_depend>ur_description</exec_depend>
  <exec_depend>ur_msgs</exec_depend>
  <exec_depend version_gte="3.8.0">ur_robot_driver</exec_depend>
  <exec_depend condition="$ROS_DISTRO == jazzy or $ROS_DISTRO == kilted">velocity_controllers</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <test_depend>control_msgs</test_depend>
  <test_depend>launch_testing_ament_cmake</test_depend>
  <test_depend>tf2_ros_py</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
