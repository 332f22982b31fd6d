schema: dvidia.embodiment/v1
components:
  - {model: so101, mount: base, joints: [pan, lift, elbow, flex, roll], actuators: [pan, lift, elbow, flex, roll]}
  - {model: so101_jaw, mount: wrist, joints: [jaw], actuators: [jaw]}
