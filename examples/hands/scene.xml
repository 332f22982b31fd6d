<mujoco model="ball_on_a_post">
  <worldbody>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="8 8 0.1" rgba="0.86 0.87 0.89 1"/>
    <geom name="table" type="box" pos="0.45 0 -0.025" size="0.7 0.7 0.025" rgba="0.78 0.68 0.55 1"/>
    <geom name="post" type="cylinder" pos="0.85 -0.2 0.1" size="0.008 0.1" rgba="0.35 0.37 0.4 1"/>
    <body name="ball" pos="0.85 -0.2 0.235">
      <freejoint/>
      <geom type="sphere" size="0.035" mass="0.06" condim="6" friction="1 0.005 0.002"
            rgba="0.9 0.45 0.1 1" solref="0.005 1"/>
    </body>
  </worldbody>
</mujoco>
