<mujoco model="table">
  <!-- The arm stands on its top, at z = 0, and at home reaches out along +x. -->
  <asset>
    <material name="wood" rgba="0.78 0.68 0.55 1" specular="0.1"/>
  </asset>
  <worldbody>
    <geom name="table" type="box" pos="0.3 0 -0.025" size="0.6 0.6 0.025" material="wood"
          friction="0.6" solref="0.005 1"/>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="3 3 0.1" rgba="0.86 0.87 0.89 1"/>
  </worldbody>
</mujoco>
