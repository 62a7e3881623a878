"""Read a run: what the arm did, and a table with a row for each frame.

python examples/09_read_a_run.py armsight-demo/run
"""

import sys

import armsight

run = armsight.Run(sys.argv[1])
print(f"The arm was tracked in {run.tracked} of {len(run)} frames.")
for movement in run.movements:
    print(f"{movement.start:6.2f} to {movement.end:6.2f} s: {movement.predicate}")

table = run.table()  # An Arrow table. If you have pandas, table.to_pandas() gives a data frame.
heights = table.group_by("predicate").aggregate([("tool_z", "mean")]).drop_null()
for row in heights.to_pylist():
    print(f"While {row['predicate']}, the tool's mean height was {row['tool_z_mean']:.3f} m.")
