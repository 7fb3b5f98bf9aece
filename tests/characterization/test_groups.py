import numpy as np
import pandas as pd
import pytest

from qosdx.characterization import characterize, characterize_groups, planted_fleet
from qosdx.core.errors import InputError


@pytest.fixture(scope="module")
def fleet():
    values, truth = planted_fleet(3, 2, 4, samples=576)
    return values.set_axis([f"{kind}-{name}" for name, kind in truth.items()], axis=1)


def test_each_group_is_analysed_alone_and_then_as_one_server(fleet):
    found = characterize_groups(fleet, {"web": ["det*"], "batch": ["random-*"]})
    assert list(found.groups) == ["web", "batch", "ungrouped"]
    web = fleet.filter(like="deterministic")
    pd.testing.assert_frame_equal(found.groups["web"].servers, characterize(web).servers)
    assert list(found.system.servers["class"]) == ["deterministic", "random", "negligible"]
    assert found.system.servers["std"]["web"] == pytest.approx(web.mean(axis=1).std(ddof=0))


def test_a_name_that_looks_like_a_pattern_means_itself():
    values = pd.DataFrame(np.eye(3), columns=["cpu[0]", "cpu0", "x"])
    found = characterize_groups(values, {"one": ["cpu[0]"]})
    assert list(found.groups["one"].servers.index) == ["cpu[0]"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": ["db-*"]}, "matches no server"),
        ({"a": ["*"], "b": ["r*"]}, "both"),
        ({"a": []}, "empty"),
    ],
)
def test_groups_that_make_no_partition_are_refused(fleet, groups, message):
    with pytest.raises(InputError, match=message):
        characterize_groups(fleet, groups)
