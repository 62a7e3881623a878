"""The built-in block cell's networks, trained once for all tests."""

from functools import cache

from armsight.servo.handoff.predictor import train_handoff
from armsight.servo.neural import train_neural
from armsight.simulation.cells import block_cell

CELL = block_cell()


@cache
def predictor():
    return train_handoff(CELL)


@cache
def network():
    return train_neural(CELL)
