<mujoco model="shoe_slot">
  <!-- The scene of place-v1, which varies the shoe's size and both poses. Nothing deforms. The slot
       is only a mark, 12 mm larger than the sole on each side, and nothing collides with it. -->
  <include file="table.xml"/>
  <worldbody>
    <body name="shoe" pos="0.5 0.13 0">
      <freejoint name="shoe"/>
      <geom name="sole" type="box" pos="0 0 0.012" size="0.13 0.045 0.012" mass="0.18" priority="1"
            friction="0.7" solref="0.005 1" rgba="0.92 0.92 0.9 1"/>
      <geom name="upper" type="box" pos="-0.045 0 0.062" size="0.08 0.03 0.038" mass="0.12" priority="1"
            friction="0.7" solref="0.005 1" rgba="0.15 0.35 0.6 1"/>
      <geom name="toe" type="ellipsoid" pos="0.05 0 0.032" size="0.075 0.04 0.028" mass="0.05"
            contype="0" conaffinity="0" rgba="0.15 0.35 0.6 1"/>
    </body>
    <body name="slot" pos="0.5 -0.15 0">
      <geom name="slot" type="box" size="0.142 0.057 0.0004" contype="0" conaffinity="0"
            rgba="0.2 0.65 0.35 1"/>
    </body>
  </worldbody>
</mujoco>
