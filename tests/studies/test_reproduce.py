import polars as pl
import pytest

from studies.reproduce.__main__ import main
from studies.reproduce.designs import DESIGNS, Setting
from studies.reproduce.report import summarise
from studies.reproduce.runs import Round, plan_rounds


def values(part, setting, replications):
    summary = summarise(part, Round(part, 0, replications).p_values(setting))
    assert (summary["replications"] == replications).all()
    return dict(summary.select("method", "value").iter_rows())


def test_ranks_gain_power_on_lognormal_data():
    power = values("simulation2", Setting("lognormal", 0.05, 100), 100)
    assert power["dCov"] < 40 < 55 < power["CdCov"]


def test_the_kernel_test_sees_a_changed_correlation_best():
    power = values("simulation5", Setting("t2", 0.5, 50), 100)
    assert power["CeD"] < 45 < 70 < power["CMMD"]


def test_correlations_miss_the_circle():
    p = values("table", Setting("circle", 0.0, 100), 30)
    assert p["HSIC"] < 0.01 < 0.4 < min(p["Pearson"], p["Spearman"])


def test_rounds_add_up_to_the_scaled_replications():
    rounds = plan_rounds(list(DESIGNS), 0.25)
    for part, design in DESIGNS.items():
        total = sum(own.replications for own in rounds if own.part == part)
        assert total == design.replications // 4


def test_the_command_saves_results_and_redraws_from_them(tmp_path, capsys):
    arguments = ["--parts", "simulation3", "--scale", "0.005", "--out", str(tmp_path)]
    with pytest.raises(SystemExit):
        main([*arguments, "--redraw"])
    main(arguments)
    printed = capsys.readouterr().out
    assert pl.read_parquet(tmp_path / "raw").height == 6 * 3 * 5
    (tmp_path / "simulation3.png").unlink()
    main([*arguments, "--redraw"])
    assert capsys.readouterr().out == printed
    assert (tmp_path / "simulation3.png").read_bytes().startswith(b"\x89PNG")
