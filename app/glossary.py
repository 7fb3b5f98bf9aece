"""The simulator's features in plain words, and a diagnoser's reasons reworded with them."""

import re

from qosdx.system.features import DECLARED_FEATURES, Feature

_MOST_TESTS = 3
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?(?<!\.)"
# The forms of `qosdx.diagnosis.reasons.condition`, and a bare value.
_TEST = re.compile(
    rf"(?:(?P<low>{_NUMBER}) < )?\b(?P<name>{'|'.join(DECLARED_FEATURES)}) = "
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
    feature, value, limit = DECLARED_FEATURES[test["name"]], test["value"], test["limit"]
    if feature.otherwise:
        return feature.phrase if float(value) > 0 else feature.otherwise
    text = f"{feature.phrase} is {value}"
    if test["low"]:
        return f"{text} (between {test['low']} and {limit})"
    return f"{text} ({'above' if test['side'] == '>' else 'at most'} {limit})" if limit else text


def as_question(feature: str, threshold: str) -> str:
    """A tree's test, to which the answer is yes above the threshold."""
    declared = DECLARED_FEATURES.get(feature, Feature(feature))
    if declared.otherwise:
        return f"{declared.phrase}?"
    return f"{declared.phrase} above {threshold}?"
