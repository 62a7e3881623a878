"""Drawing that needs no window: overlays on camera images, and the 3D reconstruction in software."""
