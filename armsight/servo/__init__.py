"""Visual servoing: moving an arm until a camera sees a target's features at their goal pixels.

A `task.Task` states the goal and the limits. `catalogue.make_controller` makes a `controller.Controller` for it, which
turns the features of each picture into a velocity. `loop` and `trials` run controllers in a simulated cell.

    controllers/  the control laws
    guards/       what every law is wrapped in: limits, outlier rejection, and the tests that end a run
    estimators/   the image Jacobian of the uncalibrated law, probed and then updated online
    networks/     the small networks of the neural controller and of the hand-off
    guide/        markerless servoing, by the posture that the agent sees
    handoff/      one predicted move that brings the target into the hand camera's view
    reach/        reaching a point, by reinforcement learning
    targets/      finding a flat target in a picture and in space
"""
