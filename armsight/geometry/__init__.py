"""Transforms, the camera, the kinematic chain and silhouettes."""
