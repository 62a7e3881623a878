"""Users' files: video, joint logs, labels, camera files and data sets."""
