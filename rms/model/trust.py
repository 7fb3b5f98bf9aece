"""Learns how far each node's and each chain's measured losses follow the predicted ones.

No formula foresees every miss. So the measured loss is regressed on the predicted one, by a Kalman
filter on a slope and an offset. Where predicted misses do not come, or go on whatever the manager
does, the slope falls. The manager then gives up no utility to avoid them, and undoes what it did.
Losses here are shares of the most that the node or the chain can earn.
"""

from typing import Any

from qosdx.core.compiling import inlined, squared, table
from qosdx.rms.model.tables import Trust

# At first the slope is 1 and the offset 0, give or take this.
_SLOPE_SIGMA, _OFFSET_SIGMA = 0.7, 0.01
_SLOPE_DRIFT, _OFFSET_DRIFT = 0.02, 0.003  # Each reading may move them by this much.
STEEPEST = 5.0  # Misses that are far more than the predicted ones have another cause.
# A measured loss errs by this much in any case, and by this share of the predicted one.
_LEAST_ERROR, _RELATIVE_ERROR = 0.005, 0.3
_SURPRISE = 3.0  # An error of so many standard deviations means that the node has changed.
_REMEMBERED = 0.98  # Each reading keeps this much of the range that has been put to the test.


def untested(rows: int) -> Any:
    """Return a table in which the model is taken at its word."""
    trust = table(Trust, rows)
    trust["slope"] = trust["stretch"] = 1.0
    trust["slope_variance"] = squared(_SLOPE_SIGMA)
    trust["offset_variance"] = squared(_OFFSET_SIGMA)
    return trust


@inlined
def trusted(trust: Trust, predicted: float) -> float:
    """Return the loss that an action could avoid. What was never tried counts at least in full."""
    if predicted <= trust.tried or trust.slope > 1:
        return trust.slope * predicted
    return trust.slope * trust.tried + predicted - trust.tried


@inlined
def learn(trust: Trust, predicted: float, measured: float, doubt: float) -> None:
    """Take in one period. `doubt` is the error that noisy estimates add to the prediction."""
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
