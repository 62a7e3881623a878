import pytest

from armsight.description.training import train_arsom
from armsight.simulation.spider import spider
from tests.description.episodes import demonstration


@pytest.fixture(scope="session")
def arsom():
    return train_arsom(spider(), [demonstration(1), demonstration(2)])
