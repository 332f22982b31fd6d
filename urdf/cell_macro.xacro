<?xml version="1.0"?>
<!-- A UR arm with a 2F-85, for your own cell to include.

     It names the real drivers' plugins. sim.launch.py replaces each <hardware> element with the
     twin's and changes nothing else, so that one description serves both. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find ur_description)/urdf/ur_macro.xacro"/>
  <xacro:include filename="$(find ur_robot_driver)/urdf/ur.ros2_control.xacro"/>
  <xacro:include filename="$(find dvidia)/urdf/installed.xacro"/>

  <!-- The launch files pass these under the names that the UR driver's own description uses. -->
  <xacro:arg name="ur_type" default="ur5e"/>
  <xacro:arg name="tf_prefix" default=""/>
  <xacro:arg name="gripper" default="true"/>
  <xacro:arg name="com_port" default="/dev/ttyUSB0"/>
  <xacro:arg name="kinematics_params" default="$(find ur_description)/config/$(arg ur_type)/default_kinematics.yaml"/>
  <xacro:arg name="joint_limit_params" default="$(find ur_description)/config/$(arg ur_type)/joint_limits.yaml"/>
  <xacro:arg name="physical_params" default="$(find ur_description)/config/$(arg ur_type)/physical_parameters.yaml"/>
  <xacro:arg name="visual_params" default="$(find ur_description)/config/$(arg ur_type)/visual_parameters.yaml"/>
  <xacro:arg name="safety_limits" default="true"/>
  <xacro:arg name="safety_pos_margin" default="0.15"/>
  <xacro:arg name="safety_k_position" default="20"/>
  <xacro:arg name="robot_ip" default="0.0.0.0"/>
  <xacro:arg name="script_filename" default=""/>
  <xacro:arg name="input_recipe_filename" default=""/>
  <xacro:arg name="output_recipe_filename" default=""/>
  <xacro:arg name="headless_mode" default="false"/>
  <xacro:arg name="verify_robot_model" default="false"/>
  <xacro:arg name="reverse_ip" default="0.0.0.0"/>
  <xacro:arg name="reverse_port" default="50001"/>
  <xacro:arg name="script_sender_port" default="50002"/>
  <xacro:arg name="trajectory_port" default="50003"/>
  <xacro:arg name="script_command_port" default="50004"/>
  <xacro:arg name="use_tool_communication" default="false"/>
  <xacro:arg name="tool_voltage" default="0"/>
  <xacro:arg name="tool_parity" default="0"/>
  <xacro:arg name="tool_baud_rate" default="115200"/>
  <xacro:arg name="tool_stop_bits" default="1"/>
  <xacro:arg name="tool_rx_idle_chars" default="1.5"/>
  <xacro:arg name="tool_tx_idle_chars" default="3.5"/>
  <xacro:arg name="tool_device_name" default="/tmp/ttyUR"/>
  <xacro:arg name="tool_tcp_port" default="54321"/>

  <xacro:macro name="dvidia_cell" params="parent *origin">
    <xacro:ur_robot
      name="$(arg ur_type)" tf_prefix="$(arg tf_prefix)" parent="${parent}"
      kinematics_parameters_file="$(arg kinematics_params)"
      joint_limits_parameters_file="$(arg joint_limit_params)"
      physical_parameters_file="$(arg physical_params)"
      visual_parameters_file="$(arg visual_params)"
      safety_limits="$(arg safety_limits)"
      safety_pos_margin="$(arg safety_pos_margin)"
      safety_k_position="$(arg safety_k_position)">
      <xacro:insert_block name="origin"/>
    </xacro:ur_robot>

    <!-- Drivers after 3.8.0 need ur_type, and earlier ones refuse it. -->
    <xacro:if value="$(arg driver_takes_ur_type)">
      <xacro:ur_ros2_control
        name="$(arg ur_type)" ur_type="$(arg ur_type)" tf_prefix="$(arg tf_prefix)"
        verify_robot_model="$(arg verify_robot_model)"
        kinematics_parameters_file="$(arg kinematics_params)"
        robot_ip="$(arg robot_ip)"
        script_filename="$(arg script_filename)"
        input_recipe_filename="$(arg input_recipe_filename)"
        output_recipe_filename="$(arg output_recipe_filename)"
        headless_mode="$(arg headless_mode)"
        reverse_ip="$(arg reverse_ip)"
        reverse_port="$(arg reverse_port)"
        script_sender_port="$(arg script_sender_port)"
        trajectory_port="$(arg trajectory_port)"
        script_command_port="$(arg script_command_port)"
        use_tool_communication="$(arg use_tool_communication)"
        tool_voltage="$(arg tool_voltage)"
        tool_parity="$(arg tool_parity)"
        tool_baud_rate="$(arg tool_baud_rate)"
        tool_stop_bits="$(arg tool_stop_bits)"
        tool_rx_idle_chars="$(arg tool_rx_idle_chars)"
        tool_tx_idle_chars="$(arg tool_tx_idle_chars)"
        tool_device_name="$(arg tool_device_name)"
        tool_tcp_port="$(arg tool_tcp_port)"/>
    </xacro:if>
    <xacro:unless value="$(arg driver_takes_ur_type)">
      <xacro:if value="$(arg verify_robot_model)">
        ${xacro.fatal('verify_robot_model needs a UR driver after 3.8.0')}
      </xacro:if>
      <xacro:ur_ros2_control
        name="$(arg ur_type)" tf_prefix="$(arg tf_prefix)"
        kinematics_parameters_file="$(arg kinematics_params)"
        robot_ip="$(arg robot_ip)"
        script_filename="$(arg script_filename)"
        input_recipe_filename="$(arg input_recipe_filename)"
        output_recipe_filename="$(arg output_recipe_filename)"
        headless_mode="$(arg headless_mode)"
        reverse_ip="$(arg reverse_ip)"
        reverse_port="$(arg reverse_port)"
        script_sender_port="$(arg script_sender_port)"
        trajectory_port="$(arg trajectory_port)"
        script_command_port="$(arg script_command_port)"
        use_tool_communication="$(arg use_tool_communication)"
        tool_voltage="$(arg tool_voltage)"
        tool_parity="$(arg tool_parity)"
        tool_baud_rate="$(arg tool_baud_rate)"
        tool_stop_bits="$(arg tool_stop_bits)"
        tool_rx_idle_chars="$(arg tool_rx_idle_chars)"
        tool_tx_idle_chars="$(arg tool_tx_idle_chars)"
        tool_device_name="$(arg tool_device_name)"
        tool_tcp_port="$(arg tool_tcp_port)"/>
    </xacro:unless>

    <xacro:if value="$(arg gripper)">
      <xacro:include filename="$(find robotiq_description)/urdf/ur_to_robotiq_adapter.urdf.xacro"/>
      <xacro:include filename="$(find robotiq_description)/urdf/robotiq_2f_85_macro.urdf.xacro"/>
      <!-- The released adapter names its own mount link. We add ours, so that both have it. -->
      <xacro:if value="$(arg adapter_takes_connected_to)">
        <xacro:ur_to_robotiq prefix="$(arg tf_prefix)" connected_to="$(arg tf_prefix)tool0"/>
        <link name="$(arg tf_prefix)gripper_mount"/>
        <joint name="$(arg tf_prefix)gripper_mount_joint" type="fixed">
          <parent link="$(arg tf_prefix)gripper_mount_link"/>
          <child link="$(arg tf_prefix)gripper_mount"/>
        </joint>
      </xacro:if>
      <xacro:unless value="$(arg adapter_takes_connected_to)">
        <xacro:ur_to_robotiq
          prefix="$(arg tf_prefix)" parent="$(arg tf_prefix)tool0" child="$(arg tf_prefix)gripper_mount"/>
      </xacro:unless>
      <xacro:robotiq_gripper
        name="robotiq_2f_85" prefix="$(arg tf_prefix)" parent="$(arg tf_prefix)gripper_mount"
        com_port="$(arg com_port)">
        <origin/>
      </xacro:robotiq_gripper>
    </xacro:if>
  </xacro:macro>
</robot>
