"""Folders of incidents, as the simulator writes them and as people do."""

from dataclasses import replace

import pytest
from made_incidents import made_incident

from qosdx import InputError
from qosdx.diagnosis import read_incidents
from qosdx.diagnosis.locating.folder import write_incidents

INDEX = "id,start,target\n007,60,cart\n"
SERIES = "time,cart:cpu_pct,db:5432:cpu_pct\n0,1.5,2\n60,9,\n"


@pytest.fixture
def read(write, tmp_path):
    def saved_and_read(index=INDEX, series=SERIES):
        write(index, "incidents.csv")
        write(series, "007.csv")
        return read_incidents(tmp_path)

    return saved_and_read


def test_what_is_written_is_read_again_with_names_that_stay_text(tmp_path):
    plain = made_incident(0)
    series = plain.series.rename(columns=lambda name: f"={name}").round(4)
    write_incidents([replace(plain, series=series, target="=s1", cause="None")], tmp_path)
    [back] = read_incidents(tmp_path)
    assert (back.id, back.start, back.target, back.cause) == ("i0", 700, "=s1", "None")
    assert back.series.equals(series)


def test_the_cause_may_be_left_out_and_the_group_is_then_the_target(read):
    [incident] = read()
    assert (incident.id, incident.cause, incident.group) == ("007", "fault", "cart")


@pytest.mark.parametrize(
    ("index", "series"),
    [
        (
            "ID;Start;Target\r\n007;60;cart\r\n",
            "Time;cart:cpu_pct;db:5432:cpu_pct\n0;1,5;2\n60;9;\n",
        ),
        (INDEX, "time,cart:cpu_pct,db:5432:cpu_pct\n60,9,inf\n0,1.5,2\n"),
        (
            "id,start,target\n007,1970-01-01T01:01:00+01:00,cart\n",
            SERIES.replace("\n0,", "\n1970-01-01 00:00,").replace("\n60,", "\n1970-01-01 00:01,"),
        ),
    ],
    ids=["from a spreadsheet", "newest first", "with dates"],
)
def test_a_folder_as_people_save_it_gives_the_same_incident(read, index, series):
    [clean], [saved] = read(), read(index, series)
    assert (saved.start, saved.target) == (60, "cart")
    assert saved.series.equals(clean.series)


@pytest.mark.parametrize(
    ("index", "series", "message"),
    [
        ("id,target\n007,cart\n", SERIES, "incidents.csv has no column 'start'"),
        (INDEX + "008,60,cart\n", SERIES, "line 3: there is no file of series for '008'"),
        (INDEX + "007,60,cart\n", SERIES, "line 3: the id '007' is taken"),
        (INDEX + "008,60,\n", SERIES, "line 3: target is empty"),
        (INDEX + "008,soon,cart\n", SERIES, "line 3.*'soon'"),
        (INDEX.replace("007", "../007"), SERIES, "is a path"),
        (INDEX.replace("60", "60000"), SERIES, "start is 60000, but .* run from 0 to 60"),
        (INDEX.replace("60", "01/02/2024"), SERIES, "line 2: start is '01/02/2024'"),
        ("id,start,target,cause\n007,60,cart,healthy\n", SERIES, "no incident"),
        (INDEX, SERIES.replace("time", "when"), "007.csv has no column 'time'"),
        (INDEX, SERIES.replace(":", "_"), "'cart_cpu_pct', 'db_5432_cpu_pct' name no target"),
        (INDEX, SERIES.replace("9", "high"), "line 3.*'high'"),
        (INDEX, "time\n0\n60\n", "has no readings"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, index, series, message):
    with pytest.raises(InputError, match=message):
        read(index, series)


def test_a_column_of_remarks_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="'Remarks' name no target and metric, and are left out"):
        [incident] = read(series="time,cart:cpu_pct,Remarks\n0,1,fine\n60,9,paged\n")
    assert list(incident.series) == ["cart:cpu_pct"]


def test_a_target_without_series_gets_a_warning(read):
    with pytest.warns(UserWarning, match="'carts' has no series.*Did you mean 'cart'"):
        read(INDEX.replace("cart", "carts"))


def test_the_folders_in_a_folder_are_its_systems(write, tmp_path):
    for system in "shop", "bank":
        write(INDEX, f"{system}/incidents.csv")
        write(SERIES, f"{system}/007.csv")
    assert [each.system for each in read_incidents(tmp_path)] == ["bank", "shop"]
