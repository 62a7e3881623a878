"""Compare the joint log with what is seen, and notice a camera that has moved.

`monitor.FaultMonitor` runs the checks. Each has a file named `*_check.py`, implements `check.Check`, and raises its
faults in one shared `registry.FaultRegistry`.

Three terms are used throughout. A *std* is a standard deviation. A *misfit* is a squared Mahalanobis distance between
the log and a posture. A *step* is the time that one comparison counts for: the tracker's errors last for seconds, so
evidence is counted in seconds and never in frames.
"""
