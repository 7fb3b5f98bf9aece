"""Learns how far each node's and each chain's measured losses follow the predicted ones.

No formula foresees every miss. So the measured loss is regressed on the predicted one, by a Kalman
filter on a slope and an offset. Where predicted misses do not come, or go on whatever the manager
does, the slope falls. The manager then gives up no utility to avoid them, and undoes what it did.
Losses here are shares of the most that the node or the chain can earn.
"""

from typing import Any

from qosdx.core.compiling import inlined, squared, table
from qosdx.rms.model.tables import Trust

# At first the slope is 1 and the offset is 0, with these standard deviations.
_SLOPE_SIGMA, _OFFSET_SIGMA = 0.7, 0.01
# From one reading to the next, the slope and the offset drift with these standard deviations.
_SLOPE_DRIFT, _OFFSET_DRIFT = 0.02, 0.003
# The slope has this limit, since misses far beyond the predicted have another cause.
STEEPEST = 5.0
# A measured loss has an error of `_LEAST_ERROR` in any case, and a further error that is the share
# `_RELATIVE_ERROR` of the predicted loss.
_LEAST_ERROR, _RELATIVE_ERROR = 0.005, 0.3
_SURPRISE = 3.0  # An error of this many standard deviations means that the node has changed.
_REMEMBERED = 0.98  # Each reading keeps this share of `Trust.tried`, the largest tested prediction.


def untested(rows: int) -> Any:
    """Return a table of `Trust` with this many rows, in which each prediction counts in full."""
    trust = table(Trust, rows)
    trust["slope"] = trust["stretch"] = 1.0
    trust["slope_variance"] = squared(_SLOPE_SIGMA)
    trust["offset_variance"] = squared(_OFFSET_SIGMA)
    return trust


@inlined
def trusted(trust: Trust, predicted: float) -> float:
    """Return the loss to expect, given the predicted one.

    The offset is left out, because no action could avoid it. The part of a prediction beyond those
    that have been tested counts at least in full.
    """
    if predicted <= trust.tried or trust.slope > 1:
        return trust.slope * predicted
    return trust.slope * trust.tried + predicted - trust.tried


@inlined
def learn(trust: Trust, predicted: float, measured: float, doubt: float) -> None:
    """Update the regression from one period, by a step of the Kalman filter.

    Args:
        trust: The record of the node or the chain.
        predicted: The loss that was predicted for the period.
        measured: The loss that was measured.
        doubt: The standard deviation that noisy estimates of the load add to the prediction.
    """
    if predicted > trust.tried:
        untried = _SLOPE_SIGMA * (1 - trust.tried / predicted)
        trust.slope = trusted(trust, predicted) / predicted
        trust.slope_variance = max(trust.slope_variance, untried * untried)
    trust.tried = max(predicted, _REMEMBERED * trust.tried)
    trust.slope_variance = min(trust.slope_variance + squared(_SLOPE_DRIFT), squared(_SLOPE_SIGMA))
    trust.offset_variance += squared(_OFFSET_DRIFT)
    noise = squared(_LEAST_ERROR) + doubt * doubt + squared(_RELATIVE_ERROR * predicted)
    error = measured - trust.slope * predicted - trust.offset
    if error * error > squared(_SURPRISE) * (_spread(trust, predicted) + noise):
        trust.slope_variance, trust.covariance = squared(_SLOPE_SIGMA), 0.0
        trust.tried = predicted  # The new slope says nothing of larger predictions.

    with_slope = trust.slope_variance * predicted + trust.covariance
    with_offset = trust.covariance * predicted + trust.offset_variance
    spread = _spread(trust, predicted) + noise
    trust.slope = max(0.0, min(STEEPEST, trust.slope + with_slope / spread * error))
    trust.offset = max(0.0, trust.offset + with_offset / spread * error)
    trust.slope_variance -= with_slope * with_slope / spread
    trust.offset_variance -= with_offset * with_offset / spread
    trust.covariance -= with_slope * with_offset / spread


@inlined
def _spread(trust: Trust, predicted: float) -> float:
    """Return the variance of the regression line at this prediction."""
    of_slope = trust.slope_variance * predicted * predicted
    return max(0.0, of_slope + 2 * trust.covariance * predicted + trust.offset_variance)
