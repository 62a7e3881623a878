"""The whole pick from random placements, on rendered pictures: how many settle within 2 mm and 1 degree."""

import argparse
import json

import numpy as np

from armsight.workflows.pick import APPROACHES, Picker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--approach", choices=APPROACHES, default="handoff")
parser.add_argument("--controller", default="ibvs")
parser.add_argument("--first", type=int, default=100, help="the first placement's seed")
parser.add_argument("--count", type=int, default=50)
options = parser.parse_args()

picker = Picker(options.approach, options.controller)
reports = []
for seed in range(options.first, options.first + options.count):
    reports.append(picker.pick(picker.random_world(seed)).report())
    print(json.dumps({"seed": seed, **reports[-1]}), flush=True)

settled = [report for report in reports if report["settled_mm"] is not None]
close = sum(report["settled_mm"] <= 2 and report["settled_deg"] <= 1 for report in settled)
print(f"{close} of {len(reports)} settled within 2 mm and 1 degree; {sum(r['succeeded'] for r in reports)} were lifted")
for key in ("settled_mm", "settled_deg", "servo_s", "duration_s") if settled else ():
    values = [report[key] for report in settled]
    print(f"{key}: median {np.median(values):.3f}, worst {max(values):.3f}")
