"""Forks and joins, against known systems and hand calculations."""

import pytest
from chain_builders import FORKS, of_graph_case

from qosdx import Simulation, run


def drive(built, **keys):
    return run(built, **keys).chains.iloc[0]


@pytest.mark.parametrize("case", FORKS, ids=[case["id"] for case in FORKS])
def test_every_latency_and_response_equals_the_known_one(case):
    result = Simulation(of_graph_case(case), trace=("0s", f"{case['duration']}ms")).finish()
    done = result.jobs[result.jobs["outcome"].isin(["on_time", "late"])]
    responses_ms = ((done["end_ns"] - done["release_ns"]) / 1e6).groupby(done["task"])
    for row in result.tasks.itertuples():
        own = responses_ms.get_group(row.task)
        found = {"released": row.released, "completed": len(own), "worst": own.max()}
        assert found | {"total": own.sum()} == case["expected"]["responses"][row.task]
    for row in result.chains.itertuples():
        expected = case["expected"]["graphs"][row.chain]
        counts = [expected[key] for key in ("released", "completed", "completed_late")]
        assert [row.released, row.completed, row.completed_late] == counts
        assert row.worst_latency_ms == expected["worst_latency"]
        assert row.mean_latency_ms * row.completed == pytest.approx(sum(expected["latencies"]))
