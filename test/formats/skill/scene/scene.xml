<mujoco model="button">
  <!-- The arm stands on the table's top, at z = 0. The button has 12 mm of travel against a spring. -->
  <worldbody>
    <geom name="table" type="box" pos="0.3 0 -0.025" size="0.6 0.6 0.025" rgba="0.78 0.68 0.55 1"/>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="3 3 0.1" rgba="0.86 0.87 0.89 1"/>
    <body name="station" pos="0.5 0.05 0">
      <geom name="housing" type="box" pos="0 0 0.06" size="0.04 0.04 0.06" rgba="0.95 0.8 0.15 1"/>
      <body name="button" pos="0 0 0.14">
        <joint name="travel" type="slide" axis="0 0 -1" range="0 0.012" stiffness="800" damping="10"
               springref="-0.002"/>
        <geom name="cap" type="cylinder" pos="0 0 -0.004" size="0.022 0.004" mass="0.05"
              contype="0" rgba="0.1 0.55 0.25 1"/>
      </body>
    </body>
  </worldbody>
</mujoco>
