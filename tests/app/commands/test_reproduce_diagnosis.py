from labelled import snapshots

from qosdx.core.files import write_csv


def test_copies_add_no_rules_but_fresh_records_do(qosdx, tmp_path, svg_only):
    write_csv(table := tmp_path / "t.csv", snapshots(33, noise=6))
    quick = ("--most-records", 1000, "--draws", 1, "--out", tmp_path / "out", "--json")
    result = qosdx("reproduce", "diagnosis", table, *quick).json
    rules = {(row["kind"], row["records"]): row["rules"] for row in result["discovery"]}
    assert rules["copied", 1000] < 1.3 * rules["copied", 500]
    assert rules["fresh", 1000] > 1.5 * rules["fresh", 500]
    assert {row["k"] for row in result["prediction"]} == {None, 1, 3, 5, 8, 10, 15}
    held = sum(claim["holds"] for claim in result["claims"])
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert f"{held} of the paper&#39;s 14 claims hold" in page


def test_too_few_simulated_snapshots_ask_for_more_episodes(qosdx):
    outcome = qosdx("reproduce", "diagnosis", "--episodes", 1)
    assert outcome.code == 2 and "add episodes" in outcome.err
