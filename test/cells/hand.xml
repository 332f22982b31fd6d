<!-- Two invented fingers that meet. One is a position servo, whose control is in millimetres. -->
<mujoco>
  <default>
    <geom type="box" size="0.01 0.01 0.02" mass="0.1"/>
    <joint type="slide" range="0 0.04" damping="20"/>
  </default>
  <worldbody>
    <body name="left_finger" pos="0 0.04 0.05"><joint name="left_slide" axis="0 -1 0"/><geom/></body>
    <body name="right_finger" pos="0 -0.04 0.05"><joint name="right_slide" axis="0 1 0"/><geom/></body>
  </worldbody>
  <actuator>
    <general name="servo" joint="left_slide" gainprm="2" biastype="affine" biasprm="0 -2000 0"/>
    <motor name="motor" joint="right_slide" gear="5"/>
  </actuator>
</mujoco>
