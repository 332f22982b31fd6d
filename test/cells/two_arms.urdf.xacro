<?xml version="1.0"?>
<!-- A UR5e on a table and a raised UR3e within its reach, written for the real driver. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="two_arms">
  <xacro:include filename="$(find ur_description)/urdf/ur_macro.xacro"/>

  <link name="table">
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="3 2 0.1"/></geometry>
    </collision>
  </link>

  <xacro:macro name="arm" params="name type *origin">
    <xacro:property name="config" value="$(find ur_description)/config/${type}"/>
    <xacro:ur_robot
      name="${name}" tf_prefix="${name}_" parent="table"
      kinematics_parameters_file="${config}/default_kinematics.yaml"
      joint_limits_parameters_file="${config}/joint_limits.yaml"
      physical_parameters_file="${config}/physical_parameters.yaml"
      visual_parameters_file="${config}/visual_parameters.yaml">
      <xacro:insert_block name="origin"/>
    </xacro:ur_robot>
  </xacro:macro>

  <xacro:arm name="left" type="ur5e"><origin xyz="0 0 0"/></xacro:arm>
  <xacro:arm name="right" type="ur3e"><origin xyz="0 0.52 0.2" rpy="0 0 ${pi / 2}"/></xacro:arm>

  <!-- The driver's macro differs between releases. installed.xacro says which this is. -->
  <xacro:include filename="$(find ur_robot_driver)/urdf/ur.ros2_control.xacro"/>
  <xacro:include filename="$(find dvidia)/urdf/installed.xacro"/>
  <xacro:macro name="driver" params="name type">
    <xacro:property
      name="kinematics" value="$(find ur_description)/config/${type}/default_kinematics.yaml"/>
    <xacro:if value="$(arg driver_takes_ur_type)">
      <xacro:ur_ros2_control
        name="${name}" ur_type="${type}" tf_prefix="${name}_" robot_ip="127.0.0.1"
        kinematics_parameters_file="${kinematics}"
        script_filename="" input_recipe_filename="" output_recipe_filename=""/>
    </xacro:if>
    <xacro:unless value="$(arg driver_takes_ur_type)">
      <xacro:ur_ros2_control
        name="${name}" tf_prefix="${name}_" robot_ip="127.0.0.1"
        kinematics_parameters_file="${kinematics}"
        script_filename="" input_recipe_filename="" output_recipe_filename=""/>
    </xacro:unless>
  </xacro:macro>
  <xacro:driver name="left" type="ur5e"/>
  <xacro:driver name="right" type="ur3e"/>
</robot>
