"""Visual servoing and the whole pick: the parts that the examples use. docs/servo.md and docs/pick.md explain them."""

from armsight.service.address import Listener
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.servo.targets.finder import Sighting, TargetFinder
from armsight.servo.trials import far_starts
from armsight.simulation.cells import block_cell
from armsight.simulation.prints import random_print
from armsight.workflows.pick import Picker
from armsight.workflows.pick_video import write_video

__all__ = [
    "Listener",
    "Picker",
    "Server",
    "ServoService",
    "ServoSetup",
    "Sighting",
    "TargetFinder",
    "block_cell",
    "far_starts",
    "random_print",
    "write_video",
]
