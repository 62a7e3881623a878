# camera_from_base takes a point in the frame of the URDF's root link, in metres,
# to the camera's optical frame: x right, y down, z forward.
armsight_version: 1
image_width: 320
image_height: 240
camera_name: camera
camera_matrix:
  rows: 3
  cols: 3
  data: [384.0, 0.0, 159.5, 0.0, 384.0, 119.5, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.0, 0.0, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [384.0, 0.0, 159.5, 0.0, 0.0, 384.0, 119.5, 0.0, 0.0, 0.0, 1.0, 0.0]
camera_from_base:
  rows: 4
  cols: 4
  data: [0.605250059653943, 0.7960354045448598, 6.651908282632155e-18, -0.12137895218060052, 0.29227208862493076, -0.22222340622722,
    -0.9301579349420142, 0.2022353770258043, -0.7404386480321777, 0.5629781456112426, -0.36715966018124513, 1.9389089721404589,
    0.0, 0.0, 0.0, 1.0]
base_frame: base
camera_position_in_base: [1.45, -0.95, 0.9]
