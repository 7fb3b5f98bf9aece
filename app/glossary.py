"""Rewords a diagnoser's reasons, with a plain phrase in place of each feature's name.

A *feature* is one number of a snapshot, such as `node_slowness`. A *reason* is the text that a
diagnoser gives with a cause. A tree or a rule quotes the tests that the features met, as in
"node_slowness = 2.4 > 1.5". A kNN compares the features with those of its closest labelled case.
"""

import re
from typing import NamedTuple

from qosdx.system.features import DECLARED_FEATURES, Feature

_MOST_TESTS = 3  # A long path through a tree is cut to this many tests.
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?(?<!\.)"
# This matches each form that `qosdx.diagnosis.reasons.condition` writes, and a bare value.
_TEST = re.compile(
    rf"(?:(?P<low>{_NUMBER}) < )?\b(?P<name>{'|'.join(DECLARED_FEATURES)}) = "
    rf"(?P<value>{_NUMBER})(?: (?P<side>>|<=) (?P<limit>{_NUMBER}))?"
)
# A kNN compares its closest case with the present one in this form.
_LIKENESS = re.compile(rf"(?P<name>\w+) = (?P<there>{_NUMBER}) \(here (?P<here>{_NUMBER})\)")
# A tree or a rule ends its reason with the number of labelled cases that support it.
_SUPPORT = re.compile(r" \(([\d,]+) of ([\d,]+) such labelled cases?\)$")


class Sign(NamedTuple):
    """A feature that a reason quotes, in plain words."""

    phrase: str  # This says what the feature measures.
    value: str  # This is the number at the alarm, or yes or no for a flag.
    compared: str  # This is the test that the value met, or the closest case's value.


def in_plain_words(reason: str) -> str:
    """Return a reason with a phrase for each of the simulator's features.

    Other features keep their names. A long path through a tree is cut to its first tests, which
    sort most cases.
    """
    if _LIKENESS.search(reason):
        reason = reason.replace(") had ", ") is alike: ", 1)
        return _LIKENESS.sub(_likeness_reworded, reason)
    tests = list(_TEST.finditer(reason))
    if len(tests) > _MOST_TESTS + 1 and reason.count(" and ") == len(tests) - 1:
        more = f" and {len(tests) - _MOST_TESTS} more tests"
        end_of_kept = tests[_MOST_TESTS - 1].end()
        end_of_all = tests[-1].end()
        reason = reason[:end_of_kept] + more + reason[end_of_all:]
    return _TEST.sub(_reworded, re.sub("(?<=\\d) and ", ", and ", reason))


def signs_in(reason: str) -> list[Sign]:
    """Return each feature that a reason quotes, in the reason's order."""
    if likenesses := list(_LIKENESS.finditer(reason)):
        return [_compared_sign(each) for each in likenesses]
    return [_tested_sign(each) for each in _TEST.finditer(reason)]


def support_in(reason: str) -> tuple[int, int] | None:
    """Return how many labelled cases agree with a reason's leaf or rule, and how many reach it.

    The result is None if the reason gives no such numbers.
    """
    found = _SUPPORT.search(reason)
    if found is None:
        return None
    agreeing, reaching = (int(number.replace(",", "")) for number in found.groups())
    return agreeing, reaching


def _feature(name: str) -> Feature:
    """Return a feature's declaration. An undeclared feature has its name as its phrase."""
    return DECLARED_FEATURES.get(name, Feature(name))


def _shown(feature: Feature, value: str) -> str:
    """Return a value as it is shown. A feature with a phrase in `otherwise` is yes or no."""
    if feature.otherwise:
        return "yes" if float(value) > 0 else "no"
    return value


def _compared_sign(likeness: re.Match[str]) -> Sign:
    """Return the sign for a match of `_LIKENESS`."""
    feature = _feature(likeness["name"])
    return Sign(
        feature.phrase, _shown(feature, likeness["here"]), _shown(feature, likeness["there"])
    )


def _tested_sign(test: re.Match[str]) -> Sign:
    """Return the sign for a match of `_TEST`."""
    feature = _feature(test["name"])
    bounds = "" if feature.otherwise else _bounds(test)
    return Sign(feature.phrase, _shown(feature, test["value"]), bounds)


def _likeness_reworded(likeness: re.Match[str]) -> str:
    phrase, here, there = _compared_sign(likeness)
    return f"{phrase} ({here} here, {there} there)"


def _bounds(test: re.Match[str]) -> str:
    """Return the test that a value has met, such as "above 85", or nothing for a bare value."""
    if test["low"]:
        return f"between {test['low']} and {test['limit']}"
    if test["limit"]:
        return f"{'above' if test['side'] == '>' else 'at most'} {test['limit']}"
    return ""


def _reworded(test: re.Match[str]) -> str:
    """Return a match of `_TEST` as a clause, such as "the node's slowness is 2.4 (above 1.5)"."""
    feature, value = _feature(test["name"]), test["value"]
    if feature.otherwise:
        return feature.phrase if float(value) > 0 else feature.otherwise
    text, bounds = f"{feature.phrase} is {value}", _bounds(test)
    return f"{text} ({bounds})" if bounds else text


def as_question(feature: str, threshold: str) -> str:
    """Return a tree's test as a question, to which the answer is yes above the threshold."""
    declared = _feature(feature)
    if declared.otherwise:
        return f"{declared.phrase}?"
    return f"{declared.phrase} above {threshold}?"
