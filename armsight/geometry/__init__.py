"""The arm and the camera as geometry: transforms, kinematics, URDF files, meshes and silhouettes."""
