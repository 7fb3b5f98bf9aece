"""The formulas that predict the share of missed deadlines on a node.

Deadlines are missed for two reasons. In an *overload*, the node has more work than it can do. Below
that, a job can still wait too long for other jobs, which its *response time* (from its release to
its end) shows. Loads are shares of the node. This code runs compiled.
"""

import math

from qosdx.core.compiling import inlined, squared
from qosdx.rms.assumptions import EDF, FIFO, UNKNOWN
from qosdx.rms.model.tables import NONE, DraftNode, DraftReplica, DraftTables

# A job's cost is taken never to exceed its mean by more than this many standard deviations.
WORST_SIGMAS = 4.0
LOGISTIC = 1.8  # With this slope, the logistic curve has a standard deviation of 1.
_LARGEST_EXPONENT = 700.0  # `math.exp` overflows a little above this.
# This factor on a deadline lets a job that takes exactly that long be on time.
_ROUNDING = 1 + 1e-9
# The standard deviation of a node's load is kept within these limits.
_LEAST_SIGMA, _MOST_SIGMA = 0.01, 0.1
_LEAST_LEFT = 0.02  # Whatever outranks a job is taken to leave it this share of the CPU.
# Under EDF, jobs end ever closer to their deadlines as the load rises from here to 1.
_EDF_CROWDED = 0.8
_FULL = 0.99  # Random costs make jobs miss from this load on, a little before the node is full.
# Late jobs that are not aborted make the next ones late too. So if all of a node's jobs run on, its
# excess load counts 1 + this many times.
_DOMINO = 9.0
_KEEPS_UP = 0.9  # Past this share of its period, a job or a message often waits for the one before.


@inlined
def late_share(mean_s: float, variance: float, worst_s: float, deadline_s: float) -> float:
    """Return the share of a random time's values that exceed the deadline.

    The time has a logistic distribution with this mean and variance, whose tail is cut off at
    `worst_s`.
    """
    if worst_s <= deadline_s * _ROUNDING:
        return 0.0
    sigmas = (deadline_s - mean_s) / (math.sqrt(variance) + 1e-12)
    share = 1 / (1 + math.exp(min(LOGISTIC * sigmas, _LARGEST_EXPONENT)))
    if mean_s >= deadline_s:
        return share
    return share * (worst_s - deadline_s) / (worst_s - mean_s)  # The tail ends at the worst case.


@inlined
def overload_share(draft: DraftTables, node: DraftNode, load: float) -> float:
    """Return the expected share of misses among jobs that make up this load on the node.

    At a load of U, EDF with aborts meets about 1 / U^2 of its deadlines. The load is uncertain, so
    the expected excess over 1 begins to rise two standard deviations before that.
    """
    unusable = (draft.terms[0].headroom + node.cpu_margin) / node.left
    sigma = min(_MOST_SIGMA, math.sqrt(_LEAST_SIGMA * _LEAST_SIGMA + max(0.0, node.load_variance)))
    sigmas = (load + unusable - _FULL) / sigma
    if sigmas <= -2:
        return 0.0
    excess = sigma * (sigmas if sigmas >= 2 else (sigmas + 2) * (sigmas + 2) / 8)
    if node.lasting_load > 1e-9:
        excess *= 1 + _DOMINO * node.lasting_load / node.load
    return 1 - 1 / ((1 + excess) * (1 + excess))


@inlined
def find_response(draft: DraftTables, node: DraftNode, index: int, paging: float) -> float:
    """Fill in the mean, the variance and the worst case of a replica's response time.

    Jobs with a lower rank preempt the replica's jobs, and those of its own rank queue with them.
    The mean wait comes from queueing theory, and the worst wait is the bound of Bini, Nguyen,
    Richard and Baruah (2009).

    Args:
        draft: The draft's tables.
        node: The replica's node.
        index: The replica's row in `draft.replicas`.
        paging: The factor by which paging slows the node.

    Returns:
        The load of the jobs that can delay the replica, including its own.
    """
    own = draft.replicas[index]
    task = draft.tasks[own.task]
    # The first three sums are loads: of all jobs that do not rank behind this replica's, of the
    # rivals that preempt it, and of the rivals that queue with it. `residual_s` and `squares` are
    # the first two moments of the work that is left of a running job, and `blocking_s` is the most
    # work that can be in the way at a release.
    ahead = preempting = queueing = residual_s = squares = blocking_s = 0.0
    rivals, at = 0, node.replica
    while at != NONE:
        other = draft.replicas[at]
        is_itself, at = at == index, other.next_on_node
        if other.rank > own.rank or other.load == 0:
            continue
        load = other.load * paging
        ahead += load
        # The stages of one graph run one after the other, so they do not delay each other. The
        # exception is stages of equal depth, which a fork starts together.
        is_of_its_graph = task.graph != NONE and draft.tasks[other.task].graph == task.graph
        if is_itself or (is_of_its_graph and draft.tasks[other.task].depth != task.depth):
            continue
        job_s = load * node.cores * other.gap_s
        longest_s = job_s * (1 + math.sqrt(draft.tasks[other.task].cost_variance))
        rivals += 1
        if is_of_its_graph:
            residual_s += job_s
            blocking_s += longest_s / node.cores
            continue
        residual_s += load * job_s / 2
        squares += load * job_s * job_s / 3
        if other.rank < own.rank:
            preempting += load
            blocking_s += longest_s * max(0.0, 1 - load * node.cores) / node.cores
        else:
            queueing += load
            blocking_s += longest_s / node.cores

    job_s, variance = own.job_s * paging, task.cost_variance + task.work_variance
    own.response_s, own.response_variance = job_s, variance * job_s * job_s
    own.worst_response_s = job_s * (1 + WORST_SIGMAS * math.sqrt(variance))
    if rivals >= node.cores:
        # A job waits only while all cores are taken. The chance of that is from Sakasegawa (1977).
        power = math.sqrt(2.0 * (node.cores + 1)) - 2
        crowding = math.pow(min(1.0, preempting + queueing), power) if node.cores > 1 else 1.0
        left = max(_LEAST_LEFT, 1 - preempting * crowding)
        own.response_s = (job_s + crowding * residual_s / node.cores) / left
        own.response_variance = (own.response_variance + crowding * squares) / (left * left)
        longest_s = (own.worst_response_s + blocking_s) / max(_LEAST_LEFT, 1 - preempting)
        own.worst_response_s = max(own.response_s, longest_s)
    # Without fixed priorities, all jobs suffer alike from an overload.
    is_shared = node.discipline in (EDF, FIFO, UNKNOWN)
    return node.load * paging if is_shared else ahead


@inlined
def crowd_stage(node: DraftNode, stage: DraftReplica, load: float) -> None:
    """Lengthen the response time of a graph's stage on a node whose `load` is near or above 1.

    A stage's deadline only ranks its jobs, so an overload delays them, and does not abort them.
    """
    if node.discipline == EDF and node.replicas > 1 and load > _EDF_CROWDED:
        nearness = squared(min(1.0, (load - _EDF_CROWDED) / (1 - _EDF_CROWDED)))
        wait_s = nearness * max(0.0, stage.rank * max(1.0, load) - stage.response_s)
        stage.response_s += wait_s / 2  # The wait is taken to be uniform, up to `wait_s`.
        stage.response_variance += wait_s * wait_s / 12
        stage.worst_response_s = max(stage.worst_response_s, stage.response_s + wait_s)
    longer = backlog_factor(stage.job_s / stage.gap_s)
    if node.discipline != EDF:
        longer = max(longer, backlog_factor(load))
    stage.response_s *= longer
    stage.worst_response_s *= longer


@inlined
def backlog_factor(load: float) -> float:
    """Return the factor by which a backlog lengthens work that fills this share of its period."""
    return 1.0 if load <= _KEEPS_UP else squared(squared(load / _KEEPS_UP))
