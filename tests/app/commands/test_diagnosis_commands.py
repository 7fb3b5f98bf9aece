import pandas as pd
import pytest
from labelled import snapshots

from qosdx.core.files import write_csv
from qosdx.formats.table import read_table

AWKWARD = ("<b>x</b>", "=1+1", r"$\frac{$", "[/bold]", "Größe")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "table.csv", snapshots())
    return "table.csv"


@pytest.mark.parametrize("causes", [("None", "NA", "nan"), ("007", "7", "1.0"), AWKWARD])
def test_causes_stay_text_from_training_to_diagnosis(qosdx, tmp_path, causes):
    table, model, out = (tmp_path / name for name in ("t.csv", "m.qdx", "d.csv"))
    write_csv(table, expected := snapshots(20, causes=causes))
    trained = qosdx("train", table, "--method", "knn", "--out", model, "--json").json
    diagnoses = qosdx("diagnose", model, table, "--json", "--out", out).json["diagnoses"]
    assert trained["causes"] == sorted(causes)
    assert [row["cause"] for row in diagnoses] == expected["cause"].tolist()
    assert read_table(out, text_columns=["cause"])["cause"].tolist() == expected["cause"].tolist()
    assert ",=1+1" not in out.read_text(encoding="utf-8")
    assert qosdx("diagnose", model, table).out.startswith(f"line 2: {causes[0]} (100%): 9 of the 9")


def test_label_and_episode_columns_may_have_other_names(qosdx, tmp_path):
    table = snapshots(causes=("1", "2", "03")).assign(episode=lambda t: t.index // 4)
    write_csv(path := tmp_path / "t.csv", table.rename(columns={"cause": "kind", "episode": "run"}))
    names = ("--label", "kind", "--episode", "run", "--method", "tree", "--json")
    trained = qosdx("train", path, "--out", tmp_path / "m", *names).json
    evaluated = qosdx("evaluate", path, *names)
    assert (trained["causes"], len(trained["features"])) == (["03", "1", "2"], 3)
    assert "of 18 episodes" in evaluated.json["split"] and not evaluated.err
    refused = qosdx("evaluate", path)
    assert refused.code == 2 and "t.csv has no column 'cause'" in refused.err


def test_train_picks_a_method_by_default_and_keeps_an_existing_model(qosdx, table):
    first = qosdx("train", table, "--out", "m.qdx")
    again = qosdx("train", table, "--out", "m.qdx")
    assert first.code == 0 and "cross-validated macro-F1" in first.out
    assert again.code == 2 and "--force" in again.err


def test_a_foreign_classifier_is_refused_before_the_table_is_even_read(qosdx, tmp_path):
    outcome = qosdx("train", "absent.csv", "--method", "sklearn.svm:SVC", "--out", tmp_path / "m")
    assert outcome.code == 2 and "sklearn.svm:SVC cannot be stored" in outcome.err


def test_a_classifier_in_the_current_folder_can_be_evaluated(qosdx, table, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # so that sys.path is restored
    (tmp_path / "pessimist.py").write_text(
        "class Always:\n"
        "    def fit(self, X, y): print('fitting')\n"
        "    def predict(self, X): return ['leak'] * len(X)\n"
    )
    scores = qosdx("evaluate", table, "--method", "pessimist:Always", "--json").json["methods"]
    assert scores["pessimist:Always"]["accuracy"] == pytest.approx(1 / 3)
    assert scores["pessimist:Always"]["macro_f1"] == pytest.approx(0.5 / 3)


def test_evaluate_scores_all_methods_on_a_test_table(qosdx, table, tmp_path):
    write_csv(tmp_path / "test.csv", snapshots(seed=1))
    methods = qosdx("evaluate", table, "--test", "test.csv", "--json").json["methods"]
    assert {"knn", "rules", "tree", "forest", "auto"} <= set(methods)
    assert methods["knn"]["confusion"]["hog"] == {"hog": 24, "leak": 0, "surge": 0}
    assert min(scores["macro_f1"] for scores in methods.values()) > 0.9


def test_k_reaches_knn_and_nothing_else(qosdx, table):
    everyone = qosdx("evaluate", table, "--method", "knn", "--k", 500, "--json").json
    assert everyone["methods"]["knn"]["accuracy"] < 0.9
    assert "for kNN only" in qosdx("evaluate", table, "--method", "tree", "--k", 3).err


def test_the_seed_decides_the_model_with_or_without_k(qosdx, table, tmp_path):
    flags = {"a": ("--seed", 1), "b": ("--seed", 1, "--k", 9), "c": ("--seed", 2)}
    for name, extra in flags.items():
        qosdx("train", table, "--method", "weighted-knn", "--out", name, *extra)
    a, b, c = ((tmp_path / name).read_bytes() for name in flags)
    assert a == b != c


@pytest.mark.filterwarnings("always")
def test_the_evaluation_report_keeps_names_as_text_and_shows_its_warnings(
    qosdx, tmp_path, svg_only
):
    table = snapshots(15, causes=AWKWARD).drop(columns="episode").assign(meta_fault_age_s=range(60))
    write_csv(tmp_path / "t.csv", table)
    out = tmp_path / "out"
    outcome = qosdx(
        "evaluate", tmp_path / "t.csv", "--method", "knn", "--unknown-pct", 5, "--out", out
    )
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(name in outcome.out for name in AWKWARD)
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page
    assert "split by row" in page and "split by row" in outcome.err
    figures = {"scores", "confusion", "training_size", "k", "noise", "fault_age", "unknown"}
    assert {path.stem for path in (out / "figures").iterdir()} == figures | {"reliability"}
    assert pd.read_csv(out / "confusion.csv")["snapshots"].sum() == 60


def test_latency_gives_each_methods_p99_at_the_largest_size(qosdx, table, tmp_path, svg_only):
    sizes = ("--size", 300, "--size", 30, "--queries", 20)
    tree = qosdx("latency", table, "--method", "tree", *sizes, "--out", "out", "--json").json
    tree = tree["methods"]["tree"]
    assert [size["records"] for size in tree["sizes"]] == [30, 300]
    assert 0 < tree["p50_ms"] <= tree["p99_ms"] == tree["sizes"][1]["p99_ms"] <= tree["max_ms"]
    assert "5% noise" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_diagnose_names_the_file_that_is_wrong(qosdx, table, tmp_path):
    qosdx("train", table, "--method", "rules", "--out", "m.qdx")
    write_csv(tmp_path / "short.csv", snapshots().drop(columns="wait_ms"))
    swapped, short = qosdx("diagnose", table, "m.qdx"), qosdx("diagnose", "m.qdx", "short.csv")
    assert (swapped.code, short.code) == (2, 2)
    assert "table.csv is not a qosdx model" in swapped.err
    assert "short.csv lacks 1 of the model's 3 features: 'wait_ms'" in short.err


def test_diagnose_adds_the_probabilities_when_asked(qosdx, write, tmp_path):
    table = write(snapshots().to_csv(index=False))
    assert qosdx("train", table, "--method", "tree", "--out", tmp_path / "model").code == 0
    found = qosdx("diagnose", tmp_path / "model", table, "--probabilities", "--json").json
    first = found["diagnoses"][0]
    assert first["p_hog"] == pytest.approx(first["confidence"])
    assert first["p_hog"] + first["p_leak"] + first["p_surge"] == pytest.approx(1)
