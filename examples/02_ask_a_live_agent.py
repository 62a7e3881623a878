"""Ask a live agent where the arm is, follow what it does, and count what it did.

armsight serve --station STATION --source VIDEO --loop
python examples/02_ask_a_live_agent.py
"""

import argparse
import time
from itertools import islice

import armsight

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--connect", default="127.0.0.1:50051")
parser.add_argument("--events", type=int, default=6, help="how many events to follow")
arguments = parser.parse_args()

with armsight.Client(arguments.connect) as client:
    # A reading is tracking, lost or stale. Only the first kind has joints.
    reading = next(reading for reading in client.watch_postures() if reading.status == "tracking")
    print(f"Seen {reading.age:.2f} s ago:", {name: round(value, 3) for name, value in reading.joints.items()})

    # This loop would outlive a restart of the server. To outlive your own, keep event.sequence and pass it as `after`.
    for event in islice(client.subscribe_predicates(), arguments.events):
        print(f"Event {event.sequence}: {event.predicate} {event.phase}")

    then = client.movement_at(reading.interpretation.time)
    if then:
        print(f"When it was first seen, it was {then.predicate}.")
    for predicate, total in client.totals(start=time.time() - 3600).items():
        print(f"In the last hour: {predicate} {total.count} times, {total.duration:.1f} s in all")
