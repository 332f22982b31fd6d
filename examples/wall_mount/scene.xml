<mujoco model="loose_block">
  <worldbody>
    <geom name="floor" type="plane" size="8 8 0.1" rgba="0.86 0.87 0.89 1"/>
    <body name="block" pos="1.05 -0.3 1.1">
      <freejoint/>
      <geom type="box" size="0.04 0.04 0.04" mass="0.3" rgba="0.2 0.55 0.35 1" solref="0.005 1"/>
    </body>
  </worldbody>
</mujoco>
