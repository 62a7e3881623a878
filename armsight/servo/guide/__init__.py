"""Markerless servoing: moving the tool to a goal by the posture that the agent sees.

`guide.Guide` joins the parts:

    destination  what a goal asks of the arm, and the nearest posture that gives it
    bounds       the limits of the joints and of their speeds, and the table
    response     how the arm answers commands (its delay, gains and backlash), and so where it is by now
    answers      the guards that stop an arm whose picture does not answer its commands
    settling     when the arm rests, and when it has converged
    set_points   the same move for an arm that takes positions
"""
