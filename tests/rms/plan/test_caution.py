"""The margin of a node that misses deadlines below the threshold."""

import numpy as np
import pytest
from builders import repository_at, worked_example

from qosdx.rms.observe.alarms import AlarmRaiser
from qosdx.rms.observe.caution import Caution
from qosdx.rms.observe.detectors import Threshold

MISSING, WELL = np.array([True, False]), np.array([False, False])
AT_70_PERCENT = worked_example(**{"tasks.a.wcet": "50ms"})


def test_two_surprises_hold_the_node_three_points_below_its_load_and_that_fades():
    caution, margins = Caution(repository_at("2s", AT_70_PERCENT), AT_70_PERCENT.file.manager), []
    for missing in MISSING, MISSING, WELL, WELL:
        caution.update(missing)
        margins.append(caution.margin[0])
    assert margins == pytest.approx([0, 0.94 - 0.67, 0.27 * 0.9, 0.27 * 0.9**2])


def test_a_recalibration_forgets_it():
    known = repository_at("2s", AT_70_PERCENT)
    known.record(known.readings._replace(node_misses=np.array([0.5, 0])))
    raiser = AlarmRaiser(known, AT_70_PERCENT.file.manager, Threshold)
    raiser.update()
    raiser.update()
    assert known.assessment.cpu_margin[0] == pytest.approx(0.27)
    known.record(known.readings._replace(node_misses=np.zeros(2)))
    raiser.recalibrate()
    raiser.update()
    assert known.assessment.cpu_margin[0] == 0
