"""The benchmark's table for a paper."""

import pandas as pd

from qosdx.reports.benchmark import latex


def test_names_stay_text_in_latex():
    text = latex(pd.DataFrame({"Name": ["[a] <b>|c", r"*\\x_1--50%"], "Lost (%)": ["-1.5", "-"]}))
    assert text.splitlines()[3:7] == [
        r"Name & Lost (\%) \\",
        r"\midrule",
        r"{[}a{]} \textless{}b\textgreater{}\textbar{}c & -1.5 \\",
        r"{*}\textbackslash{}\textbackslash{}x\_1-{}-50\% & - \\",
    ]
