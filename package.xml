<?xml version="1.0"?>
<package format="3">
  <name>dvidia</name>
  <version>0.1.0</version>
  <description>A MuJoCo twin of a UR arm, and a measure of how far it is from the robot</description>
  <maintainer email="maintainers@dvidia.invalid">The dvidia authors</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>

  <!-- The Python libraries come from pip; pyproject.toml lists them. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
