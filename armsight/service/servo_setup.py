"""The cell and the models that a server's servo answers come from."""

from functools import cached_property
from pathlib import Path
from typing import Self

import grpc

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell
from armsight.service.errors import Refusal
from armsight.servo.handoff.predictor import HandoffPredictor, train_handoff
from armsight.servo.neural import NeuralMap, train_neural
from armsight.servo.reach.planner import ReachPlanner
from armsight.simulation.cells import block_cell


class ServoSetup:
    """The cell and the models of a `ServoService`.

    A model that is not given is trained from the cell when it is first needed, which takes a few seconds. The
    built-in cell is served only if no argument at all is given, so that it never mixes with a real one.

    Args:
        cell: The work cell. The default is the one that `handoff` was trained for.
        handoff: The hand-off predictor.
        neural: The network of the neural controller.
        planner: The learned reach.

    Raises:
        ArmsightError: A model was trained for another cell.
    """

    def __init__(
        self,
        cell: Cell | None = None,
        handoff: HandoffPredictor | None = None,
        neural: NeuralMap | None = None,
        planner: ReachPlanner | None = None,
    ) -> None:
        self.own_cell = cell or (handoff.cell if handoff else None)
        self.planner = planner
        self._handoff = handoff
        self._neural = neural
        self.is_built_in = not (cell or handoff or neural or planner)
        if cell and handoff:
            self._handoff = handoff.checked_in(cell)
        if self.own_cell and neural and neural.joint_names != self.own_cell.arm.joint_names:
            raise ArmsightError(
                f"The neural controller moves {', '.join(neural.joint_names)}, but the cell has "
                f"{', '.join(self.own_cell.arm.joint_names)}. Train it again for this cell."
            )

    @classmethod
    def load(
        cls, cell: Path | None, handoff: Path | None = None, neural: Path | None = None, reach: Path | None = None
    ) -> Self:
        """Read the cell and the models from their files. Any of them may be None."""
        described = None
        if cell is not None:
            from armsight.servo.cell_file import read_cell  # The URDF reader is slow to import.

            described = read_cell(cell)
        return cls(
            described,
            HandoffPredictor.load(handoff) if handoff else None,
            NeuralMap.load(neural) if neural else None,
            ReachPlanner.open(reach) if reach else None,
        )

    @cached_property
    def cell(self) -> Cell | None:
        """The cell that is served: the given one, the built-in one, or None."""
        return block_cell() if self.is_built_in else self.own_cell

    def need_cell(self) -> Cell:
        """Return the cell, or raise FAILED_PRECONDITION if there is none."""
        if self.cell is None:
            message = "This needs a cell. Start the server with `armsight serve --cell FILE`."
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, message)
        return self.cell

    @cached_property
    def handoff(self) -> HandoffPredictor:
        """The hand-off predictor, trained now if none was given."""
        return self._handoff or train_handoff(self.need_cell())

    @cached_property
    def neural(self) -> NeuralMap:
        """The neural controller's network, trained now if none was given."""
        return self._neural or train_neural(self.need_cell())
