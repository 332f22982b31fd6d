<?xml version="1.0"?>
<!-- The arm at the world's origin. Copy this file to describe a cell of your own. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="cell">
  <xacro:include filename="$(find dvidia)/urdf/cell_macro.xacro"/>

  <link name="world"/>
  <xacro:dvidia_cell parent="world">
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </xacro:dvidia_cell>
</robot>
