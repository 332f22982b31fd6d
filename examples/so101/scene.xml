<mujoco model="desk">
  <worldbody>
    <geom name="desk" type="plane" size="2 2 0.1" rgba="0.82 0.76 0.66 1"/>
    <body name="cube" pos="0.22 0 0.0125">
      <freejoint/>
      <geom type="box" size="0.0125 0.0125 0.0125" mass="0.02" rgba="0.2 0.45 0.8 1" solref="0.005 1"/>
    </body>
  </worldbody>
</mujoco>
