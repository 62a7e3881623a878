"""Check a joint log against its video, and fail unless the two agree.

python examples/10_check_a_joint_log.py armsight-demo/station armsight-demo/footage/unseen.{mp4,csv} my-run
"""

import sys

import armsight

station, video, log, out = sys.argv[1:]
run = armsight.watch(video, station=station, joints=log, out=out)

for fault in run.alarms:
    print(f"From {fault.start:.1f} s ({fault.kind}, {fault.nature}): {fault.message}")
# A run with no fault has not passed if little of it could be checked, as when the arm is out of view.
print(f"Verdict: {run.verdict}, with {run.checked_share:.0%} of the log checked.")
sys.exit(0 if run.verdict == "passed" else 1)
