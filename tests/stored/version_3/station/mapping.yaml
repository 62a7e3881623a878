# How this station's joint log differs from the URDF, as `armsight teach` found it. Give it as --mapping.
version: 1
calibrated: true
joints:
  joint1: {from: joint1, units: radians}
  joint2: {from: joint2, units: radians}
  joint3: {from: joint3, units: radians}
  joint4: {from: joint4, units: radians}
  joint5: {from: joint5, units: radians}
  joint6: {from: joint6, units: radians}
  joint7: {from: joint7, units: radians}
  gripper: {from: gripper, units: m}
