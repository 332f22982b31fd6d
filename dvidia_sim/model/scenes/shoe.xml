<mujoco model="shoe">
  <!-- An object the size and mass of a shoe, and the slot where it belongs. It is rigid: unlike a
       shoe, it does not deform. The slot is only a mark, and nothing collides with it. -->
  <include file="table.xml"/>
  <worldbody>
    <body name="shoe" pos="0.5 0.13 0">
      <freejoint name="shoe"/>
      <geom name="sole" type="box" pos="0 0 0.012" size="0.14 0.045 0.012" mass="0.18"
            rgba="0.92 0.92 0.9 1"/>
      <geom name="heel" type="box" pos="-0.05 0 0.062" size="0.085 0.032 0.038" mass="0.12"
            rgba="0.15 0.35 0.6 1"/>
      <geom name="toe" type="ellipsoid" pos="0.055 0 0.032" size="0.08 0.04 0.028" mass="0.05"
            rgba="0.15 0.35 0.6 1"/>
      <site name="shoe_grasp" pos="-0.01 0 0.08" size="0.002"/>
    </body>
    <site name="slot" type="box" pos="0.5 -0.2 0" size="0.16 0.065 0.0004" rgba="0.2 0.65 0.35 1"/>
  </worldbody>
</mujoco>
