<mujoco model="press_fit">
  <!-- A 20 mm square peg, and a socket 0.2 mm narrower and 25 mm deep. Four sprung jaws stand for the
       socket's elasticity: each presses with about 20 N, so the peg goes in with about 25 N. -->
  <include file="table.xml"/>
  <default>
    <default class="steel">
      <geom rgba="0.55 0.58 0.62 1" friction="0.3" priority="1" contype="0" solref="0.004 1"
            solimp="0.99 0.999 0.001"/>
      <default class="jaw">
        <joint type="slide" axis="1 0 0" stiffness="2e5" damping="1000" armature="1"/>
        <geom type="capsule" fromto="0.0179 0 0.022 0.0179 0 0.045" size="0.008"/>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="fixture" pos="0.5 -0.1 0" childclass="steel">
      <geom name="fixture" type="box" pos="0 0 0.01" size="0.05 0.05 0.01"/>
      <site name="seat" pos="0 0 0.02" size="0.002"/>
      <body name="jaw_0" euler="0 0 0" childclass="jaw">
        <joint name="jaw_0"/>
        <geom/>
      </body>
      <body name="jaw_1" euler="0 0 90" childclass="jaw">
        <joint name="jaw_1"/>
        <geom/>
      </body>
      <body name="jaw_2" euler="0 0 180" childclass="jaw">
        <joint name="jaw_2"/>
        <geom/>
      </body>
      <body name="jaw_3" euler="0 0 270" childclass="jaw">
        <joint name="jaw_3"/>
        <geom/>
      </body>
    </body>
    <body name="peg" pos="0.5 0.13 0.04">
      <freejoint name="peg"/>
      <geom name="peg" type="box" size="0.01 0.01 0.04" mass="0.1" rgba="0.85 0.55 0.1 1"/>
      <site name="peg_tip" pos="0 0 -0.04" size="0.002"/>
    </body>
  </worldbody>
</mujoco>
