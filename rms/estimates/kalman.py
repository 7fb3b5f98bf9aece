"""A Kalman filter on the logarithm of one quantity, which also follows a jump at once.

Each reading is explained in two ways: as the usual drift and noise, or as a jump. The filter mixes
the two corrections by how likely each explanation is. `tracks.py` uses it for the tasks' CPU.
"""

import math

from qosdx.core.compiling import inlined, record

_JUMP_VARIANCE = 1.0  # A jump changes the quantity by a factor of about e.
# Errors that keep their sign reveal a ramp, so the filter keeps their running mean as its `bias`.
# The latest error has the weight `_BIAS_WEIGHT`, and is clipped at `_LARGEST_BIAS`. The variance of
# the next step grows by `_FOLLOWING` times the squared bias, so that the filter keeps up.
_BIAS_WEIGHT, _LARGEST_BIAS, _FOLLOWING = 0.3, 0.4, 0.8


@record
class Track:
    """The state of one filter."""

    value: float  # This is the estimate. The caller multiplies it by the result of `correction`.
    variance: float  # This is the variance of the logarithm of what the filter predicts.
    bias: float  # This is the running mean of the recent errors.
    likelihood: float  # The last reading had this density under the filter's prediction.


@inlined
def correction(track: Track, error: float, noise: float, drift: float, jump: float) -> float:
    """Update a filter from one reading.

    Args:
        track: The filter. All of its fields but `value` are updated.
        error: The logarithm of the reading over the prediction.
        noise: The variance of the logarithm of a reading.
        drift: The variance of the change of the quantity's logarithm in one step.
        jump: The prior chance of a jump in one step.

    Returns:
        The factor by which the filter's prediction is to be corrected.
    """
    variance = track.variance + drift + _FOLLOWING * track.bias * track.bias
    usual, wide = variance + noise, variance + noise + _JUMP_VARIANCE
    bell = math.exp(-error * error / usual / 2)
    if_usual = (1 - jump) * bell / math.sqrt(usual)
    # The size of a jump has heavy tails, unlike the normal distribution of the usual errors.
    if_jumped = jump / (1 + error * error / wide / 2) / math.sqrt(wide)
    track.likelihood = if_usual + if_jumped
    has_jumped = if_jumped / track.likelihood

    usual_gain, jump_gain = variance / usual, (variance + _JUMP_VARIANCE) / wide
    gain = usual_gain + has_jumped * (jump_gain - usual_gain)
    disagreement = (jump_gain - usual_gain) * error
    track.variance = gain * noise + has_jumped * (1 - has_jumped) * disagreement * disagreement
    bounded = max(-_LARGEST_BIAS, min(_LARGEST_BIAS, error)) * (1 - has_jumped)
    track.bias += _BIAS_WEIGHT * (bounded - track.bias)
    return math.exp(gain * error)
