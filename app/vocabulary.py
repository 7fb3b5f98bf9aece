"""The words that the terminal, the reports and the plots show in place of the code's names.

Columns, managers and kinds of loss have short names, on which programs and CSV files rely. This
file says once what each is called for people, and what it means. It imports nothing heavy, because
the help of the commands uses it too.
"""

from collections.abc import Iterable, Mapping

UTILITY_LOST = (
    "Utility lost (%) is the share of the best possible utility that was not earned. A job earns "
    "utility if it is on time, and more at a higher QoS level."
)
DIFFERENCES = (
    "A difference is taken seed by seed, and is clear if its 95% interval leaves out zero. Below "
    "zero, less was lost than with the baseline."
)
MACRO_F1 = (
    "Macro-F1 is the F1 score averaged over the causes, from 0 to 1, and higher is better. The "
    "calibration error is the mean gap between confidence and accuracy, and lower is better."
)
RANKING = (
    "Each method ranks all parts of the system, such as tasks, nodes and links. Its scores are the "
    "shares of the incidents in which the faulty part ranked first, or in which that part's "
    "likeliest cause was the true one."
)
SERVER_CLASSES = (
    "Deterministic servers follow trends and cycles, and can be forecast. Random ones are noisy or "
    "spiky, and need smoothing first. Negligible ones vary little beside the rest, which does not "
    "make them idle: a server that stays at 95% is negligible too."
)
ENERGY = (
    "Energy means the variance of the load. Principal component analysis (PCA) splits it into "
    "uncorrelated dimensions, of which the strongest are called relevant."
)

MANAGERS = {
    "none": "no manager, so nothing is done about a fault",
    "first-fit": "a simple rule, which moves the largest tasks to the first nodes that have room",
    "exhaustive": "like blind, but it tries every node and QoS level instead of a shortlist",
    "blind": "the baseline, which has no diagnosis and goes by trial and error",
    "diagnosed": "the manager that asks a diagnoser for the cause of each alarm",
    "oracle": "a yardstick, which is told the true cause",
    "wrong": "a yardstick, which is always told a false cause",
}
METHODS = {
    "knn": "a vote among the k nearest labelled cases",
    "weighted-knn": "a vote among the k nearest cases, with features weighted by their importance",
    "rules": "a list of rules, learned from labelled cases",
    "tree": "a pruned decision tree",
    "forest": "a random forest",
    "auto": "a random forest, unless kNN or a tree beats it in cross-validation",
    "heuristic": "a diagnosis by fixed rules, which need no training",
    "chance": "guessing, without a look at any measurement",
    "z-score": "blaming the part whose readings deviate most from their earlier mean",
    "cpu-rise": "blaming the part whose use of CPU rose most",
}

_FROM, _TO = "95% interval: from", "to"
# The heading of each column that is shown. A column whose name is a plain word needs no entry.
HEADINGS = {
    # Runs, and comparisons of managers.
    "utility_lost_pct": "utility lost (%)",
    "utility_lost_low_pct": _FROM,
    "utility_lost_high_pct": _TO,
    "miss_pct": "deadline misses (%)",
    "deadline_misses": "deadline misses",
    "hard_failures": "hard deadlines missed",
    "system_failure_s": "first hard deadline missed at (s)",
    "candidates": "candidate actions weighed",
    "candidates_per_alarm": "actions weighed per alarm",
    "failed_actions": "failed actions",
    "false_alarms": "false alarms",
    "lead_time_s": "warning before misses (s)",
    "diagnosis_accuracy": "share of diagnoses right",
    "core_migrations": "moves between cores",
    "energy_kj": "energy (kJ)",
    "relative_pct": "relative difference (%)",
    "against_blind_pct": "difference from blind (%)",
    # Tasks and nodes.
    "level": "QoS level",
    "cpu_pct": "CPU load (%)",
    "memory_pct": "memory used (%)",
    "power_w": "power (W)",
    "deadline_ms": "deadline (ms)",
    "p50_response_ms": "median response time (ms)",
    "p99_response_ms": "response time, 99th percentile (ms)",
    "worst_response_ms": "worst response time (ms)",
    # Chains and their stages.
    "completed_late": "completed late",
    "mean_latency_ms": "mean latency (ms)",
    "p99_latency_ms": "latency, 99th percentile (ms)",
    "worst_latency_ms": "worst latency (ms)",
    "max_reaction_ms": "worst reaction time (ms)",
    "max_age_ms": "worst data age (ms)",
    "max_reduced_age_ms": "worst reduced data age (ms)",
    "stale_pct": "time with stale data (%)",
    "hop_ms": "time on the network before it (ms)",
    "stage_ms": "time in the stage (ms)",
    "lost_in_hop": "lost on the network",
    "lost_in_stage": "lost in the stage",
    "critical_pct": "on the critical path (%)",
    # Schedulability.
    "response_bound_ms": "bound on response time (ms)",
    "least_latency_ms": "least latency (ms)",
    "latency_bound_ms": "bound on latency (ms)",
    "busiest_link": "busiest link",
    "link_pct": "load of that link (%)",
    "sets": "task sets",
    "schedulable_pct": "schedulable (%)",
    "low_pct": _FROM,
    "high_pct": _TO,
    "not_proven_pct": "not proven (%)",
    "unschedulable_pct": "unschedulable (%)",
    # Faults, and their diagnoses in a run.
    "time_s": "time (s)",
    "start_s": "start (s)",
    "end_s": "end (s)",
    "target": "part",
    "time_to_detect_s": "time to detect (s)",
    "time_to_recover_s": "time to recover (s)",
    "true_cause": "true cause",
    "confidence_pct": "confidence (%)",
    "cure_before_pct": "chance that a restart cures, before (%)",
    "cure_after_pct": "after (%)",
    # Scores of diagnosers.
    "accuracy_low": _FROM,
    "accuracy_high": _TO,
    "macro_f1": "macro-F1",
    "macro_f1_low": _FROM,
    "macro_f1_high": _TO,
    "calibration_error": "calibration error",
    "early_macro_f1": "macro-F1 in the first 5 s",
    "found_pct": "ever diagnosed rightly (%)",
    "time_to_right_s": "median time until then (s)",
    "top1": "faulty part ranked first",
    "top3": "among the first three",
    "located_top1": "faulty part ranked first",
    "among_suspects": "ranked first among the alarm's suspects",
    "located_top1_low": _FROM,
    "located_top1_high": _TO,
    "cause_right": "cause named rightly",
    "flagged_pct": 'its snapshots called "unknown" (%)',
    "false_flag_pct": 'other snapshots called "unknown" (%)',
    "training_snapshots": "training snapshots",
    "k": "neighbours that vote, k",
    "noise_pct": "monitor noise (%)",
    "added_noise_pct": "noise added to the features (%)",
    "fault_age_s": "time since the fault began (s)",
    # The time that a diagnosis takes.
    "records": "training snapshots",
    "jittered": "rows repeated with noise",
    "train_s": "training time (s)",
    "p50_ms": "median latency (ms)",
    "p99_ms": "latency, 99th percentile (ms)",
    "max_ms": "worst latency (ms)",
    "explained_p50_ms": "median with a reason (ms)",
    "explained_p99_ms": "99th percentile with a reason (ms)",
    "explained_max_ms": "worst with a reason (ms)",
    "latency_ms": "measured latency (ms)",
    "delay_ms": "time per diagnosis in the runs (ms)",
    "delay_cost_pct": "extra loss at that latency (%)",
    # The characterization of servers.
    "recent": "recent mean",
    "p95": "95th percentile",
    "std": "standard deviation",
    "class_in_group": "class within its group",
    "class_among_groups": "class among the groups",
    "per_server_class": "class without PCA",
    "deterministic_score": "score as deterministic",
    "random_score": "score as random",
    "negligible_score": "score as negligible",
    "deterministic_pct": "deterministic energy (%)",
    "random_pct": "random energy (%)",
    "not_relevant_pct": "remaining energy (%)",
    "deterministic_servers": "deterministic servers",
    "random_servers": "random servers",
    "negligible_servers": "negligible servers",
    "energy_pct": "energy (%)",
    "cumulative_pct": "cumulative energy (%)",
    "variation": "sample-to-sample variation",
    "compared": "tested for a change",
    # The reproduction of the paper on characterization.
    "paper": "in the paper",
    "printed": "with its formulas as printed",
    "ours": "in our reading",
    "printed_pct": "agreement with the formulas as printed (%)",
    "ours_pct": "agreement with our reading (%)",
    "shortest_period_min": "shortest cycle kept (min)",
    "relevant_dimensions": "relevant dimensions",
    "pca_ms": "PCA (ms)",
    "truncated_pca_ms": "truncated PCA (ms)",
    "per_server_ms": "each server, unfiltered (ms)",
    "filtered_ms": "each server, filtered (ms)",
}

# The lost utility is split in two ways, each of which adds up to the whole loss.
LOSS_SPLITS = {"kind": "how it was lost", "cause": "fault to blame"}
# These are the ways to lose utility, by their `kind` in `Result.losses`.
LOSSES = {
    "levels": "lower quality",
    "misses": "missed deadlines",
    "stale": "data that were too old",
    "node_down": "down with a crashed node",
    "recovery": "down after a crash, or for want of memory",
    "waiting": "waiting for a place",
    "restart": "down for a restart that ended a fault",
    "useless_restart": "down for a restart that ended no fault",
    "migrate": "down for a move",
    "rebalance": "down for a move to spread the load",
    "consolidate": "down for a move to empty a node",
    "evacuate": "down for a move off a crashed node",
    "replicate": "down while a replica was added",
    "drop_replica": "down while a replica was dropped",
    "admit": "down while its node woke up",
    "lower_qos": "paused to lower its quality",
    "raise_qos": "paused to raise its quality",
}
ALARMS = {
    "heartbeat": "node silent",
    "misses": "deadline misses",
    "overload": "overload",
    "forecast": "overload ahead",
    "underload": "little load",
    "degraded": "task to review",
    "slack": "room for quality",
    "chain_late": "chain late",
    "chain_forecast": "chain nearly late",
}
# The other kinds of action have a plain verb as their name.
_ACTIONS = {
    "lower_qos": "lower the quality",
    "raise_qos": "raise the quality",
    "drop_replica": "drop a replica",
}
_BEFORE_A_TASK = {kind: f"{words} of" for kind, words in _ACTIONS.items()}


def heading(column: object) -> str:
    """Return a column's heading, such as "deadline misses (%)" for `miss_pct`.

    A name that is not in `HEADINGS`, such as a scenario key or a user's method, stays as it is. A
    metric's name before a colon stays too, so "cpu: p95" becomes "cpu: 95th percentile".
    """
    metric, colon, name = str(column).rpartition(": ")
    return metric + colon + HEADINGS.get(name, name)


def capitalized(text: str) -> str:
    """Return a text with a capital first letter. Unlike `str.capitalize`, this keeps "QoS"."""
    return text[:1].upper() + text[1:]


def axis_label(column: str) -> str:
    """Return a column's heading as the label of an axis, which starts with a capital letter."""
    return capitalized(heading(column))


def legend(names: Iterable[str]) -> list[str]:
    """Return a line for each bundled manager or method among the names, which says what it is.

    A name such as "diagnosed (tree)" gets a line for the manager, and one for the method. A user's
    own manager or method gets no line.
    """
    explanations = MANAGERS | METHODS
    words = []
    for name in names:
        manager, _, method = name.removesuffix(")").partition(" (")
        words += [manager, method]
    return [
        f"{word}: {explanations[word]}" for word in dict.fromkeys(words) if word in explanations
    ]


def loss_in_words(split: str, part: str) -> str:
    """Return the words for one part of the lost utility.

    Args:
        split: The way in which the loss is split, which is "kind" or "cause".
        part: The name of the kind or of the cause.
    """
    if split == "kind":
        return LOSSES.get(part, part)
    return "no fault" if part == "healthy" else part


def action_in_words(kind: str) -> str:
    """Return the words for a kind of action, such as "lower the quality" for `lower_qos`."""
    return _ACTIONS.get(kind, kind)


def actions_in_words(described: str, verbs: Mapping[str, str] = _BEFORE_A_TASK) -> str:
    """Return a list of actions in plain words, such as "lower the quality of video to level 1".

    Args:
        described: The actions as a run's tables give them, such as "lower_qos video to level 1",
            with "; " between two.
        verbs: The words that replace each kind of action. Any other kind keeps its name.
    """
    reworded = []
    for action in described.split("; "):
        kind, space, rest = action.partition(" ")
        reworded.append(verbs.get(kind, kind) + space + rest)
    return "; ".join(reworded)
