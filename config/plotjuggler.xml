<?xml version='1.0' encoding='UTF-8'?>
<root>
 <tabbed_widget name="Main Window" parent="main_window">
  <Tab tab_name="Joints" containers="1">
   <Container>
    <DockSplitter orientation="-" count="3" sizes="0.333;0.333;0.333">
     <DockArea name="Position, rad">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/joint_residuals/shoulder_pan_joint/position" color="#0072b2"/>
       <curve name="/fidelity/joint_residuals/shoulder_lift_joint/position" color="#e69f00"/>
       <curve name="/fidelity/joint_residuals/elbow_joint/position" color="#009e73"/>
       <curve name="/fidelity/joint_residuals/wrist_1_joint/position" color="#cc79a7"/>
       <curve name="/fidelity/joint_residuals/wrist_2_joint/position" color="#56b4e9"/>
       <curve name="/fidelity/joint_residuals/wrist_3_joint/position" color="#d55e00"/>
      </plot>
     </DockArea>
     <DockArea name="Velocity, rad/s">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/joint_residuals/shoulder_pan_joint/velocity" color="#0072b2"/>
       <curve name="/fidelity/joint_residuals/shoulder_lift_joint/velocity" color="#e69f00"/>
       <curve name="/fidelity/joint_residuals/elbow_joint/velocity" color="#009e73"/>
       <curve name="/fidelity/joint_residuals/wrist_1_joint/velocity" color="#cc79a7"/>
       <curve name="/fidelity/joint_residuals/wrist_2_joint/velocity" color="#56b4e9"/>
       <curve name="/fidelity/joint_residuals/wrist_3_joint/velocity" color="#d55e00"/>
      </plot>
     </DockArea>
     <DockArea name="Current, A">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/joint_residuals/shoulder_pan_joint/effort" color="#0072b2"/>
       <curve name="/fidelity/joint_residuals/shoulder_lift_joint/effort" color="#e69f00"/>
       <curve name="/fidelity/joint_residuals/elbow_joint/effort" color="#009e73"/>
       <curve name="/fidelity/joint_residuals/wrist_1_joint/effort" color="#cc79a7"/>
       <curve name="/fidelity/joint_residuals/wrist_2_joint/effort" color="#56b4e9"/>
       <curve name="/fidelity/joint_residuals/wrist_3_joint/effort" color="#d55e00"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="Tool" containers="1">
   <Container>
    <DockSplitter orientation="-" count="4" sizes="0.250;0.250;0.250;0.250">
     <DockArea name="TCP, m">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/tcp_residual/pose/position/x" color="#0072b2"/>
       <curve name="/fidelity/tcp_residual/pose/position/y" color="#e69f00"/>
       <curve name="/fidelity/tcp_residual/pose/position/z" color="#009e73"/>
      </plot>
     </DockArea>
     <DockArea name="Force, N">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/wrench_residual/wrench/force/x" color="#0072b2"/>
       <curve name="/fidelity/wrench_residual/wrench/force/y" color="#e69f00"/>
       <curve name="/fidelity/wrench_residual/wrench/force/z" color="#009e73"/>
      </plot>
     </DockArea>
     <DockArea name="Torque, N m">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/wrench_residual/wrench/torque/x" color="#0072b2"/>
       <curve name="/fidelity/wrench_residual/wrench/torque/y" color="#e69f00"/>
       <curve name="/fidelity/wrench_residual/wrench/torque/z" color="#009e73"/>
      </plot>
     </DockArea>
     <DockArea name="Gap, m">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/gap_residual/gap/position" color="#0072b2"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="Alignment" containers="1">
   <Container>
    <DockSplitter orientation="-" count="3" sizes="0.333;0.333;0.333">
     <DockArea name="Clock offset and lag, s">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/clock_offset/data" color="#0072b2"/>
       <curve name="/fidelity/lag/data" color="#e69f00"/>
      </plot>
     </DockArea>
     <DockArea name="Base offset, m">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/base_offset/pose/pose/position/x" color="#0072b2"/>
       <curve name="/fidelity/base_offset/pose/pose/position/y" color="#e69f00"/>
       <curve name="/fidelity/base_offset/pose/pose/position/z" color="#009e73"/>
      </plot>
     </DockArea>
     <DockArea name="Tool offset, m">
      <plot mode="TimeSeries" style="Lines" flip_x="false" flip_y="false">
       <limitY/>
       <curve name="/fidelity/tool_offset/pose/pose/position/x" color="#0072b2"/>
       <curve name="/fidelity/tool_offset/pose/pose/position/y" color="#e69f00"/>
       <curve name="/fidelity/tool_offset/pose/pose/position/z" color="#009e73"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <currentTabIndex index="0"/>
 </tabbed_widget>
 <use_relative_time_offset enabled="1"/>
 <previouslyLoaded_Streamer name="ROS2 Topic Subscriber"/>
</root>
