import numpy as np
import pandas as pd

from raman_dl.io.tables import read_table, write_table


def test_floats_and_text_read_back_exactly_and_no_cell_is_a_formula(tmp_path):
    rng = np.random.default_rng(0)
    groups = ["007", "NA", "=1+1", "'=2", "-x"] * 200
    table = pd.DataFrame(
        {"group": groups, "p": rng.random(1000) * 10 ** rng.uniform(-30, 30, 1000)}
    )
    write_table(tmp_path / "a.csv", table)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), table, check_exact=True)
    assert not any(line[0] in "=-" for line in (tmp_path / "a.csv").read_text().splitlines())
