# How this station's joint log differs from the URDF, as `armsight teach` found it. Give it as --mapping.
version: 1
calibrated: true
joints:
  joint1: {from: A1, units: degrees}
  joint2: {from: A2, units: degrees, sign: -1}
  joint3: {from: A3, units: degrees}
  joint4: {from: A4, units: degrees, offset_deg: 8.0}
  joint5: {from: A5, units: degrees}
  joint6: {from: A6, units: degrees}
  joint7: {from: A7, units: degrees}
  gripper: {from: A8, units: mm}
