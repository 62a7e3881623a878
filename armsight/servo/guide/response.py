"""Learn how the arm answers its commands, and forecast the part of its move that no picture shows yet.

A joint's *motor* is the sum of its commands. Its *link* follows the motor through a play (backlash), with a gain, and
is seen after a delay that all joints share. The delay covers the camera, the network and the drive. Each hypothesis
about the delay, the play and the link's first place in it has a Kalman filter of the joint's position and gain, and is
weighed by how well that filter predicts the pictures.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.servo.backlash import PLAYS, follow
from armsight.values import Array, Posture

DELAYS_S = np.array([0, 0.03, 0.06, 0.09, 0.12, 0.15, 0.18, 0.21, 0.25, 0.3, 0.35, 0.42, 0.5])
USUAL_DELAY_S = 0.12
DELAY_SPREAD_S = 0.08
PLACES = np.array([-0.5, -0.25, 0, 0.25, 0.5])
"""Where in its play a link may stand at first."""
NO_PLAY_PROBABILITY = 0.5
"""Most arms have none, and nor has a joint that gravity presses to one side."""
GAIN_STD = 0.2
GAIN_RANGE = (0.6, 1.5)
JITTER_SHARE = 0.5
"""This share of a joint's deviation changes from picture to picture. The rest is a bias."""
LEAST_JITTER = np.radians(0.01)
SLIP_SHARE = 0.05
"""The model misses this share of each step, since the camera's bias changes and no drive is a pure delay."""
TAIL = 4.0
"""The degrees of freedom of the errors' Student-t distribution, so that one bad picture decides nothing."""
MEMORY_S = 20.0
"""Evidence fades over so many seconds of motion, so that a wrong belief does not last."""
SURE = 0.9
"""The probability with which a cautious bound holds."""
HURRIED = 0.2
"""A motor is hurried only through play that is there with all but this probability."""
_KEPT_S = 5.0


class Pictured(NamedTuple):
    """Where the motors were when the newest picture was taken, and how their links may follow from there."""

    motors: Array
    """At the likeliest delay."""
    earliest_motors: Array
    """At a cautiously long delay."""
    gains: Array
    """Cautiously high."""
    slack: Array
    """How far each motor may go down and up before its link follows, cautiously large, shaped (2, joints)."""


class ArmResponse:
    """Follows one arm's commands and pictures. `units` has a move for each joint that is like one radian."""

    def __init__(self, units: Array) -> None:
        count = len(units)
        self.motors = np.zeros(count)
        self._units = units
        self._history: deque[Array] = deque()
        self._plays = np.outer(units, np.repeat(PLAYS, len(PLACES)))
        self._links = self._plays * np.tile(PLACES, len(PLAYS))
        """For each joint and each hypothesis about its play."""

        shape = (len(DELAYS_S), *self._links.shape)
        self._pictured_motors = np.zeros((len(DELAYS_S), count))
        self._pictured_links = np.broadcast_to(self._links, shape)
        self._picture_time = -np.inf
        self._positions: Array | None = None
        self._gains = np.ones(shape)
        self._position_variances = np.zeros(shape)
        self._covariances = np.zeros(shape)
        self._gain_variances = np.full(shape, GAIN_STD**2)
        self._evidence = np.zeros(shape)
        shares = np.where(PLAYS > 0, (1 - NO_PLAY_PROBABILITY) / (len(PLAYS) - 1), NO_PLAY_PROBABILITY)
        self._log_play_prior = np.log(np.repeat(shares, len(PLACES)))
        self._weigh()

    @property
    def delay(self) -> float:
        """The expected time from a command until a picture that is taken then shows it, in seconds."""
        return float(self._delay_weights @ DELAYS_S)

    @property
    def gains(self) -> Array:
        """How far each joint goes for a unit that is commanded."""
        return self._mean(self._gains)

    def advance(self, time: float, move: Array) -> None:
        """Note that the commands have moved the motors by this much, up to this time."""
        self.motors = self.motors + move
        self._links = follow(self._links, self.motors[:, None], self._plays)
        self._history.append(np.append(time, self.motors))
        while len(self._history) > 2 and self._history[1][0] < time - _KEPT_S:
            self._history.popleft()

    def observe(self, time: float, posture: Posture | None) -> None:
        """Take in a picture that is later than the last. It has no posture if the arm is lost."""
        times, *histories = np.transpose(self._history)
        motors = np.transpose([np.interp(time - DELAYS_S, times, history) for history in histories])
        links = follow(self._pictured_links, motors[..., None], self._plays)
        steps = links - self._pictured_links
        travel = np.abs(motors - self._pictured_motors).max(axis=0)
        elapsed = time - self._picture_time
        self._pictured_motors = motors
        self._pictured_links = links
        self._picture_time = time
        if posture is None:
            self._positions = None
            return
        jitter = (JITTER_SHARE * posture.deviations + LEAST_JITTER * self._units)[:, None]
        if self._positions is None:
            self._positions = np.zeros_like(steps) + posture.joints[:, None]
            self._position_variances = np.zeros_like(steps) + jitter**2
            self._covariances = np.zeros_like(steps)
            return
        slip = (SLIP_SHARE * travel[:, None]) ** 2 + elapsed * jitter**2
        log_likelihoods = self._filter(steps, slip, posture.joints[:, None], jitter**2)
        kept = np.where(travel > 0, np.exp(-elapsed / MEMORY_S), 1.0)
        self._evidence = kept[:, None] * self._evidence + log_likelihoods
        self._weigh()

    def unseen_move(self) -> Array:
        """Forecast how far the joints will go beyond the newest picture, on the commands so far."""
        return self._mean(self._gains * (self._links - self._pictured_links))

    def sure_slack(self, directions: Array) -> Array:
        """Give how far each motor can very likely go in its direction, +1 or -1, without moving its link."""
        slack = self._plays / 2 - directions[:, None] * (self.motors[:, None] - self._links)
        return _quantiles(slack, self._weights.sum(axis=0), HURRIED)

    def pictured(self) -> Pictured:
        """Tell how the motors stood in the newest picture."""
        likeliest = self._delay_weights.argmax()
        longest = np.searchsorted(self._delay_weights.cumsum(), SURE)
        gains = self.gains
        gain_variances = self._mean(self._gain_variances + (self._gains - gains[:, None]) ** 2)
        leads = self._pictured_motors[likeliest][:, None] - self._pictured_links[likeliest]
        weights = self._weights.sum(axis=0)
        slack = [_quantiles(self._plays / 2 - direction * leads, weights, SURE) for direction in (-1, 1)]
        motors = self._pictured_motors
        return Pictured(motors[likeliest], motors[longest], gains + np.sqrt(gain_variances), np.array(slack))

    def _filter(self, steps: Array, slip: Array, seen: Array, noise: Array) -> Array:
        """Step every Kalman filter, and give the picture's log likelihood under each."""
        positions = self._positions + self._gains * steps
        covariances = self._covariances + steps * self._gain_variances
        variances = self._position_variances + steps * (self._covariances + covariances) + slip
        errors = seen - positions
        spreads = variances + noise
        surprises = errors**2 / (TAIL * spreads)
        trust = 1 / (spreads * (1 + surprises))  # A large error says little of the gain, and moves the position alone.
        self._positions = seen - errors * noise * trust
        self._gains = (self._gains + covariances * trust * errors).clip(*GAIN_RANGE)
        self._gain_variances = self._gain_variances - covariances**2 * trust
        self._covariances = covariances * noise / spreads
        self._position_variances = variances * noise / spreads
        return -0.5 * np.log(spreads / noise) - (TAIL + 1) / 2 * np.log1p(surprises)

    def _weigh(self) -> None:
        log_weights = self._evidence + self._log_play_prior
        peaks = log_weights.max(axis=2, keepdims=True)
        weights = np.exp(log_weights - peaks)
        totals = weights.sum(axis=2, keepdims=True)
        log_delays = (peaks + np.log(totals)).sum(axis=(1, 2)) - np.abs(DELAYS_S - USUAL_DELAY_S) / DELAY_SPREAD_S
        delay_weights = np.exp(log_delays - log_delays.max())
        self._delay_weights = delay_weights / delay_weights.sum()
        self._weights = self._delay_weights[:, None, None] * weights / totals

    def _mean(self, values: Array) -> Array:
        return np.einsum("djh,djh->j", self._weights, values)


def _quantiles(values: Array, weights: Array, share: float) -> Array:
    """Give each row's weighted quantile. Each row of `weights` sums to 1."""
    order = values.argsort(axis=1)
    rows = np.arange(len(values))
    places = (weights[rows[:, None], order].cumsum(axis=1) >= share).argmax(axis=1)
    return values[rows, order[rows, places]].clip(0)
