<mujoco model="handover">
  <worldbody>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="8 8 0.1" rgba="0.86 0.87 0.89 1"/>
    <geom name="table" type="box" pos="0 0 -0.025" size="1.05 0.4 0.025" rgba="0.78 0.68 0.55 1"/>
    <geom name="stand" type="box" pos="-0.1 0 0.1" size="0.03 0.03 0.1" rgba="0.35 0.37 0.4 1"/>
    <body name="part" pos="-0.1 0 0.215">
      <freejoint/>
      <geom type="box" size="0.08 0.015 0.015" mass="0.2" rgba="0.9 0.45 0.1 1" solref="0.005 1"/>
    </body>
  </worldbody>
</mujoco>
