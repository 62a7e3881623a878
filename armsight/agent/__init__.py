"""The station, the frame loop, faults and runs."""
