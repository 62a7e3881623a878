"""The servo papers, measured afresh. Each module has `run(out, seed, progress)`, which returns its summary."""
