"""A program's files become chains of equal length, with the costs that the files state."""

import numpy as np
import pytest
import xarray

from checks.samplers.external.reading import draw_files, read_draws


def test_stans_files_give_their_seconds_and_gradients(tmp_path):
    for chain in (1, 2):
        rows = "".join(f"-1,7,{int(row == 0)},0.{row + 1}\n" for row in range(5))
        footer = "#  Elapsed Time: 1 seconds (Warm-up)\n#      1.5 seconds (Total)\n"
        (tmp_path / f"{chain}.csv").write_text(f"lp__,n_leapfrog__,divergent__,p\n{rows}{footer}")
    draws = read_draws(draw_files(tmp_path), {"p": ()}, {}, 4)
    assert draws.values["p"].shape == (2, 5)
    assert (draws.seconds, draws.gradients, draws.divergences) == (3, 70, 2)


def test_a_netcdf_file_gives_them_too(tmp_path):
    ones = ("chain", "draw"), np.ones((2, 5))
    groups = {
        "posterior": xarray.Dataset({"p": ones}, attrs={"sampling_time": 2.5}),
        "sample_stats": xarray.Dataset({"n_steps": ones}),
    }
    xarray.DataTree.from_dict(groups).to_netcdf(tmp_path / "a.nc")
    draws = read_draws(draw_files(tmp_path), {"p": ()}, {}, 4)
    assert (draws.seconds, draws.gradients) == (2.5, 10)


def test_one_chain_is_cut_in_order_and_logs_are_left_out(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "a.csv").write_text("x[1]\n" + "\n".join(map(str, range(9))) + "\n")
    (tmp_path / "sampler.log").write_text("started")
    draws = read_draws(draw_files(tmp_path), {"x": ()}, {}, 2)
    assert draws.values["x"].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    with pytest.raises(ValueError, match="shape"):
        read_draws(draw_files(tmp_path), {"x": (3,)}, {}, 2)
