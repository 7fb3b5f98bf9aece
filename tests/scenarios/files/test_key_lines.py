"""Each mistake in a scenario's file is given with its line."""

import re
import tomllib

import pytest

from qosdx import InputError, load_scenario
from qosdx.scenarios.files.key_lines import key_lines
from qosdx.scenarios.files.scenario import bundled_names, bundled_text

AWKWARD = """\
# A [comment] with "quotes" and = signs
a."b.c" = 'x # y'
text = \"\"\"
[not.a.table]
key = \\"\"\" \"\"\"
when = 1979-05-27 07:32:00
[[t]]
[[ t ]]
list = [ # an [open bracket
  { u = 1, v = [2, ''] },

  { u = '''}
''', "w" = {} },
]
[[t.inner]]
[t.inner.deep]
'k k' = true"""


def paths_in(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return {path}.union(*(paths_in(child, (*path, key)) for key, child in children))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_strings_comments_and_nested_lists_do_not_mislead_it(ending):
    lines = key_lines(AWKWARD.replace("\n", ending))
    assert {(), *lines} == paths_in(tomllib.loads(AWKWARD))
    paths = (
        ("a", "b.c"),
        ("when",),
        ("t", 1),
        ("t", 1, "list", 1, "w"),
        ("t", 1, "inner", 0, "deep", "k k"),
    )
    assert [lines[path] for path in paths] == [2, 6, 8, 13, 17]


@pytest.mark.parametrize("name", bundled_names())
def test_it_finds_the_keys_that_the_parser_finds_on_lines_that_have_them(name):
    text = bundled_text(name)
    lines = key_lines(text)
    assert {(), *lines} == paths_in(tomllib.loads(text))
    for path, line in lines.items():
        assert isinstance(path[-1], int) or path[-1] in text.split("\n")[line - 1]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("first-look", "format = 1", "format = 9"),
        ("first-look", 'wcet = "12ms"', "wcet = 12"),
        ("first-look", "weight = 3", "wieght = 3"),
        ("first-look", 'name = "audio"', 'name = "video"'),
        ("first-look", 'target = "video"', 'target = "vidoe"'),
        ("first-look", 'node = "right"', 'node = "wrong"'),
        ("first-look", 'scheduler = "edf"', 'scheduler = "best"'),
        ("air-defence", '"predict", "steer"]', '"predict", "steer", "none"]'),
        ("air-defence", '["radar1", "console"]', '["radar1", "nowhere"]'),
        ("air-defence", "cpu_hog = [0.15, 0.65]", "cpu_hog = [0.15, 6]"),
    ],
)
def test_a_mistake_is_given_with_its_line(write, name, old, new):
    text = bundled_text(name)
    line = text[: text.index(old)].count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}: "):
        load_scenario(write(text.replace(old, new, 1), "mine.toml"))


def test_each_of_several_mistakes_has_its_line_and_a_missing_key_that_of_its_table(write):
    text = (
        'format = 1\nduration = 5\n[[nodes]]\nname = "n"\n\n[[tasks]]\nwcet = "1ms"\nperiod = "0s"'
    )
    with pytest.raises(InputError) as refusal:
        load_scenario(write(text, "mine.toml"))
    assert sorted(re.findall(r"\n  line (\d+): ", str(refusal.value))) == ["2", "6", "8"]


def test_a_simso_files_mistake_has_its_line(write):
    text = (
        '<?xml version="1.0"?>\n<simulation>\n<sched class="simso.schedulers.EDF"/>\n<processor/>\n'
        '<task name="a" period="10" deadline="10" WCET="-1"/>\n</simulation>'
    )
    with pytest.raises(InputError, match='line 5: <task name="a"> has WCET="-1"'):
        load_scenario(write(text, "mine.xml"))
