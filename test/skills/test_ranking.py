import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from dvidia_skills.gates.ranking import mmrv

# SimplerEnv's published rates for picking a can.
REAL, SIM = [0.907, 0.853, 0.920, 0.760, 0.133, 0.293], [0.787, 0.857, 0.710, 0.567, 0.027, 0.170]
ROWS = "".join(f"p {i},{r},{s}\n" for i, (r, s) in enumerate(zip(REAL, SIM, strict=True)))


@pytest.fixture
def rank(dvidia, tmp_path):
    def run(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        code, printed, said = dvidia("rank", "t.csv", "--json")
        return said if code else json.loads(printed)

    return run


def test_the_published_figures(rank):
    found = rank("policy,real,sim\n" + ROWS)
    assert (found["mmrv"], found["pearson"]) == pytest.approx((0.03133, 0.97543), abs=5e-6)
    assert (found["spearman"], found["intervals"]) == (pytest.approx(spearmanr(REAL, SIM)[0]), None)
    assert rank("policy,sim,real\n" + ROWS)["mmrv"] > 1.5 * found["mmrv"]  # It does not commute.


def test_a_spreadsheets_table_gives_the_same(rank):
    rows = (
        f'{100 * s:.1f} %;"p;{i}";{r}'.replace(".", ",")
        for i, (r, s) in enumerate(zip(REAL, SIM, strict=True))
    )
    found = rank("\ufeffOur policy, real and sim\r\n\r\nSim;Policy;REAL\r\n" + "\r\n".join(rows))
    assert (found["mmrv"], found["policies"][0]) == (
        rank("policy,real,sim\n" + ROWS)["mmrv"],
        "p;0",
    )


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), min_size=2, max_size=7))
def test_mmrv_is_its_formula_and_needs_only_the_sims_order(pairs):
    r, s = np.transpose(pairs) / 10
    each = range(len(r))
    worst = [max(abs(r[i] - r[j]) * ((s[i] > s[j]) != (r[i] > r[j])) for j in each) for i in each]
    assert mmrv(r, s) == pytest.approx(np.mean(worst)) == mmrv(r, s**3)
    assert mmrv(r, r / 2) == 0


def test_intervals_narrow_with_trials_around_the_value(rank):
    few, many = (
        rank("policy,real,sim,trials\n" + ROWS.replace("\n", f",{n}\n")) for n in (20, 20000)
    )
    for key in ("mmrv", "pearson"):
        assert many["intervals"][key][0] < many[key] < many["intervals"][key][1]
        assert np.ptp(few["intervals"][key]) > 10 * np.ptp(many["intervals"][key])


def test_equal_rates_have_no_correlation(rank):
    found = rank("policy,real,sim\na,0.2,1\nb,0.5,1")
    assert (found["pearson"], "all the same" in found["not_measured"]["pearson"]) == (None, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("policy,real,sim\na,90,80\nb,10,20", "line 2, column real: '90' is not a rate"),
        ("policy,real,sim\na,,0.8\nb,0.1,0.2", "is not a rate"),
        ("policy,real,sim\na,0.9,0.8", "has 1 policies"),
        ("policy,real,sim\na,0.9,0.8\na,0.1,0.2", "names a again"),
        ("policy,real,sim\na,0.9,0.8\nb,0.1,0.2\nc,0.3", "cut short"),
        ("policy,real,simulated\na,0.9,0.8\nb,0.1,0.2", "no column sim"),
        ("policy,real,sim,n_trials\na,0.9,0.8,5\nb,0.1,0.2,5", "has a column n_trials"),
        ("policy,real,sim,real_trials\na,0.9,0.8,5\nb,0.1,0.2,5", "one side only"),
        ("policy,real,sim,trials\na,0.9,0.8,5\nb,0.1,0.2,0.5", "not a count"),
    ],
)
def test_bad_tables(rank, text, cause):
    assert cause in rank(text)
