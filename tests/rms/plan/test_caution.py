"""The margin that `first-fit` keeps on a node that misses deadlines below the threshold."""

import numpy as np
import pytest
from builders import repository_at, worked_example

from qosdx.rms.plan.caution import Caution

MISSING, WELL = np.array([True, False]), np.array([False, False])
AT_70_PERCENT = worked_example(**{"tasks.a.wcet": "50ms"})


def test_two_surprises_hold_the_node_three_points_below_its_load_and_that_fades():
    caution, margins = Caution(repository_at("2s", AT_70_PERCENT), AT_70_PERCENT.file.manager), []
    for missing in MISSING, MISSING, WELL, WELL:
        caution.update(missing)
        margins.append(caution.margin[0])
    assert margins == pytest.approx([0, 0.94 - 0.67, 0.27 * 0.9, 0.27 * 0.9**2])
