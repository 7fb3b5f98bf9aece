import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from labelled import FEATURES, snapshots
from sklearn.naive_bayes import GaussianNB

from qosdx.core.errors import InputError
from qosdx.diagnosis import METHODS, KnnDiagnoser, load_model, train

STORED = sorted((Path(__file__).parent / "models").glob("*.qdx"))


@pytest.fixture
def stored(tmp_path):
    train(snapshots(), "tree").save(tmp_path / "tree.qdx")
    return tmp_path / "tree.qdx"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, KnnDiagnoser(k=np.int64(2))])
def test_a_loaded_model_gives_the_same_answers_and_saves_the_same_bytes(method, tmp_path):
    table = snapshots(noise=6, causes=("None", "007", "Größe"))
    model, fresh = train(table, method, unknown_pct=10), snapshots(noise=8, seed=1)
    model.save(tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert (loaded.features, loaded.causes) == (tuple(FEATURES), ("007", "Größe", "None"))
    assert (loaded.method, loaded.selection) == (model.method, model.selection)
    assert loaded.diagnose(fresh).equals(model.diagnose(fresh))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_models_stored_as_version_1_still_load():
    rows = [[30, 20e3, 0.02], [20, 30e3, 0.02], [20, 20e3, 0.03]]
    models = {model.method: model for model in map(load_model, STORED)}
    assert set(models) == set(METHODS) - {"auto"}
    for model in models.values():
        assert [model.diagnose_one(row).cause for row in rows] == ["hog", "leak", "surge"]
    assert models["knn"].diagnose_one([900, 0, 0]).cause == "unknown"


def test_a_file_cut_anywhere_is_reported(stored):
    whole = stored.read_bytes()
    for length in range(2, len(whole), 97):
        stored.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"tree.qdx is cut short or damaged"):
            load_model(stored)


def test_a_flipped_byte_is_reported_or_harmless(stored):
    whole, fresh = stored.read_bytes(), snapshots(3, rows=1)
    expected, refused = load_model(stored).diagnose(fresh), 0
    for place in range(0, len(whole), 23):
        stored.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert load_model(stored).diagnose(fresh).equals(expected)
        except InputError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"cause,episode\n", "is not a qosdx model"),
        (pickle.dumps({}), "is a pickle"),
        (b"PK\x05\x06" + bytes(18), "is not a qosdx model"),
    ],
)
def test_a_foreign_file_is_named_for_what_it_is(stored, content, message):
    stored.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(stored)


def test_a_newer_version_asks_for_an_upgrade(stored):
    rewrite(stored, "model.json", lambda text: json.dumps(json.loads(text) | {"version": 2}))
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        load_model(stored)


def test_an_array_of_pickled_objects_is_never_loaded(stored):
    rewrite(stored, "diagnoser/counts.npy", lambda _: npy(np.array([{}], dtype=object)))
    with pytest.raises(InputError, match="allow_pickle"):
        load_model(stored)


def test_a_tree_that_loops_is_refused(stored):
    rewrite(stored, "diagnoser/children.npy", lambda old: npy(0 * np.load(io.BytesIO(old))))
    with pytest.raises(InputError, match="nodes are inconsistent"):
        load_model(stored)


def test_a_foreign_classifier_is_not_stored(tmp_path):
    with pytest.raises(InputError, match="GaussianNB cannot be stored"):
        train(snapshots(), GaussianNB()).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
