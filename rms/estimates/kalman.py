"""A Kalman filter on the logarithm of one quantity, which also follows a jump at once."""

import math

from qosdx.core.compiling import inlined, record

_JUMP_VARIANCE = 1.0  # A jump changes the quantity by a factor of about e.
# Errors that keep their sign reveal a ramp. The filter remembers their mean as its `bias`, with
# this weight for the latest and this limit on each, and expects the quantity to move about as much.
_BIAS_WEIGHT, _LARGEST_BIAS, _FOLLOWING = 0.3, 0.4, 0.8


@record
class Track:
    """The state of one filter."""

    value: float
    variance: float  # This is the variance of the logarithm of what the filter predicts.
    bias: float
    likelihood: float  # The last reading had this density under the filter's prediction.


@inlined
def correction(track: Track, error: float, noise: float, drift: float, jump: float) -> float:
    """Take in a reading, and return the factor by which the prediction is to be corrected.

    `error` is the logarithm of the reading over its prediction. `noise` is the variance of a
    reading, `drift` that of one step of the quantity, and `jump` the prior chance of a jump.
    """
    variance = track.variance + drift + _FOLLOWING * track.bias * track.bias
    usual, wide = variance + noise, variance + noise + _JUMP_VARIANCE
    if_usual = (1 - jump) * math.exp(-error * error / usual / 2) / math.sqrt(usual)
    if_jumped = jump / (1 + error * error / wide / 2) / math.sqrt(wide)  # Its tails are heavy.
    track.likelihood = if_usual + if_jumped
    has_jumped = if_jumped / track.likelihood

    usual_gain, jump_gain = variance / usual, (variance + _JUMP_VARIANCE) / wide
    gain = usual_gain + has_jumped * (jump_gain - usual_gain)
    disagreement = (jump_gain - usual_gain) * error
    track.variance = gain * noise + has_jumped * (1 - has_jumped) * disagreement * disagreement
    bounded = max(-_LARGEST_BIAS, min(_LARGEST_BIAS, error)) * (1 - has_jumped)
    track.bias += _BIAS_WEIGHT * (bounded - track.bias)
    return math.exp(gain * error)
