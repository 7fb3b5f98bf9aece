"""The bundled faults. A fault's class declares all that is known of its cause.

A fault that is added to `FAULTS` can be named in a scenario. It strikes only in scenarios that name
it, so adding one changes no existing result.
"""

from qosdx.sim.faults.bugs import MemoryLeak, Runaway
from qosdx.sim.faults.fault import Fault
from qosdx.sim.faults.hosts import CpuHog, Crash, Throttle
from qosdx.sim.faults.inputs import Departure, GlobalSurge, HeavyInput, Lull, Surge
from qosdx.sim.faults.links import CongestedLink, LossyLink

FAULTS: dict[str, Fault] = {
    fault.cause: fault
    for fault in (
        Surge(),
        GlobalSurge(),
        HeavyInput(),
        Runaway(),
        MemoryLeak(),
        CpuHog(),
        Throttle(),
        Crash(),
        Lull(),
        Departure(),
        CongestedLink(),
        LossyLink(),
    )
}
