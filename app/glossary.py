"""The simulator's features in plain words, and a diagnoser's reasons reworded with them."""

import re

_PHRASES = {
    # Of a suspect:
    "task_cpu_ratio": "its CPU over the expected",
    "task_excess": "its excess CPU over its top level's",
    "task_trend": "the recent growth of its CPU",
    "task_age_s": "the seconds that it has stood out",
    "task_setting": "the share of its full work that it is set to",
    "task_step_elasticity": "how far its CPU followed its level",
    "task_steps": "the size of its changes of level",
    "task_range_elasticity": "how far its CPU differs between its levels",
    "task_range": "the span of the levels seen",
    "task_replicas": "the number of its replicas",
    "task_replica_ratio": "its other replicas' CPU over its first one's",
    "task_neighbour_ratio": "its neighbours' CPU over the declared",
    "task_extra_memory_pct": "its undeclared memory (%)",
    "task_input": "its input over the cluster's",
    "task_item_cost": "its cost per item over the declared",
    "task_spin_cpu_pct": "its CPU outside jobs (%)",
    "node_miss_pct": "the node's missed deadlines (%)",
    "node_cpu_ratio": "the CPU of the node's tasks over the expected",
    "node_paging_pct": "the memory that the node lacks (%)",
    "cluster_ratio": "the typical task's load over the declared",
    "cluster_trend": "the recent change of the cluster's load",
    "link_delay_ratio": "its messages' time over the declared",
    "link_loss_pct": "the messages that it loses (%)",
    "chain_delay_pct": "the delay that it adds to its chain (% of the deadline)",
    "chain_lost_pct": "the instances that end there (%)",
    # Of an alarm:
    "node_cpu_pct": "the node's CPU demand (%)",
    "node_memory_pct": "the node's memory use (%)",
    "node_cpu_trend_pct": "the recent change of the node's CPU (points)",
    "node_excess_cpu_pct": "the node's undeclared CPU (%)",
    "node_slowness": "the node's slowness",
    "node_foreign_cpu_pct": "the CPU that goes to none of the node's tasks (%)",
    "node_departed_cpu_pct": "the CPU of tasks that left (%)",
    "suspect_input": "the suspect's input over the cluster's",
    "suspect_item_cost": "the suspect's cost per item over the node's",
    "suspect_spin_cpu_pct": "the suspect's CPU outside jobs (%)",
    "suspect_extra_memory_pct": "the suspect's undeclared memory (%)",
    "suspect_age_s": "the seconds that the suspect's input has been high",
    "cluster_input": "the typical task's input over the declared",
    "cluster_input_trend": "the recent change of the cluster's input",
    "part_task_input": "the part due to one task's input",
    "part_item_cost": "the part due to dearer items",
    "part_spin": "the part due to CPU outside jobs",
    "part_memory": "the part due to undeclared memory",
    "part_foreign": "the part due to other processes",
    "part_slowness": "the part due to a slow node",
    "part_cluster_up": "the part due to more input everywhere",
    "part_cluster_down": "the part due to less input everywhere",
    "part_departed": "the part due to tasks that left",
    "part_none": "the part that nothing explains",
}
# The features that are 0 or 1, and what each of the two says.
_FLAGS = {
    "is_task": ("it is no task", "it is a task"),
    "is_node": ("it is no node", "it is a node"),
    "is_link": ("it is no link", "it is a link"),
    "node_silent": ("the node answers", "the node is silent"),
    "task_restart_failed": ("no restart has failed", "a restart did not help"),
}

_MOST_TESTS = 3
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?(?<!\.)"
# The forms of `qosdx.diagnosis.reasons.condition`, and a bare value.
_TEST = re.compile(
    rf"(?:(?P<low>{_NUMBER}) < )?\b(?P<name>{'|'.join([*_PHRASES, *_FLAGS])}) = "
    rf"(?P<value>{_NUMBER})(?: (?P<side>>|<=) (?P<limit>{_NUMBER}))?"
)


def in_plain_words(reason: str) -> str:
    """The reason, with a phrase for each feature of ours. Other features keep their names.

    A long path through a tree is cut to its first tests, which sort most cases.
    """
    tests = list(_TEST.finditer(reason))
    if len(tests) > _MOST_TESTS + 1 and reason.count(" and ") == len(tests) - 1:
        more = f" and {len(tests) - _MOST_TESTS} more tests"
        reason = reason[: tests[_MOST_TESTS - 1].end()] + more + reason[tests[-1].end() :]
    return _TEST.sub(_reworded, re.sub("(?<=\\d) and ", ", and ", reason))


def as_steps(reason: str) -> list[str]:
    """The whole reason in plain words. A path through a tree has an item for each test."""
    parts = re.split(rf"(?<=\d) and (?=(?:{_NUMBER} < )?\w+ = )", reason)
    return [_TEST.sub(_reworded, part) for part in parts]


def _reworded(test: re.Match[str]) -> str:
    name, value, limit = test["name"], test["value"], test["limit"]
    if name in _FLAGS:
        return _FLAGS[name][float(value) > 0]
    text = f"{_PHRASES[name]} is {value}"
    if test["low"]:
        return f"{text} (between {test['low']} and {limit})"
    return f"{text} ({'above' if test['side'] == '>' else 'at most'} {limit})" if limit else text


def as_question(feature: str, threshold: str) -> str:
    """A tree's test, to which the answer is yes above the threshold."""
    if feature in _FLAGS:
        return f"{_FLAGS[feature][1]}?"
    return f"{_PHRASES.get(feature, feature)} above {threshold}?"
