"""The benchmark's table for a paper."""

import pandas as pd

from qosdx.reports.benchmark.tables import latex


def test_names_stay_text_in_latex():
    table = pd.DataFrame({"Name": ["[a] <b>|c", r"*\\x_1--50%"], "Lost (%)": ["-1.5", "-"]})
    text = latex(table, "with a_b =\n95%")
    assert text.splitlines()[-2] == r"\multicolumn{2}{p{\linewidth}}{with a\_b = 95\%}"
    assert text.splitlines()[3:7] == [
        r"Name & Lost (\%) \\",
        r"\midrule",
        r"{[}a{]} \textless{}b\textgreater{}\textbar{}c & -1.5 \\",
        r"{*}\textbackslash{}\textbackslash{}x\_1-{}-50\% & - \\",
    ]
