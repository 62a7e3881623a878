from functools import cache

from armsight.servo.reach.practice import learned_planner
from armsight.servo.reach.workspaces import paper_workspace


@cache
def planner():
    return learned_planner(paper_workspace())
