"""The library inside a process: imports, caches, threads, signals, progress and type checkers."""

import os
import re
import shutil
import subprocess
import sys
import threading

import pytest
from helpers import ROOT, mixed_frame, run_python
from threadpoolctl import threadpool_info

import polars_copula as copula
from polars_copula.methods import options

PRELUDE = f"""
import sys
sys.path[:0] = [{str(ROOT)!r}, {str(ROOT / "tests")!r}]
import polars as pl
from helpers import METHODS, call, mixed_frame, numbers
"""

CONCURRENT = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from numpy.testing import assert_allclose

def run(job):
    frame, method = mixed_frame(300, job), METHODS[job % 4]
    whole = call(method, frame, ["a", "b"], "trio", test="permutation")
    test = getattr(pl.col("a").copula, method)("five")
    grouped = frame.lazy().group_by("arm").agg(test).sort("arm").unnest("a").collect()
    return [*numbers(whole), *numbers(grouped)]

if __name__ == "__main__":
    with ThreadPoolExecutor(8) as pool:  # first, so that the threads race to load the loops
        threaded = list(pool.map(run, range(8)))
    serial = list(map(run, range(8)))
    assert_allclose(threaded, serial, rtol=1e-12)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert_allclose(pool.map(run, range(4)), serial[:4], rtol=1e-12)
    print("same")
"""

# Each job would take hours. The signal is sent from inside the work, which then counts its tasks.
INTERRUPTED = """
import itertools, os, signal
from polars_copula.core.nulls import permutation

draw = permutation.random_matchings

def counted(*arguments):
    if next(tasks) == 3:
        os.kill(os.getpid(), signal.SIGINT)
    return draw(*arguments)

permutation.random_matchings = counted
frame, options = mixed_frame(2000), {"test": "permutation", "permutations": 10**7}
x, y, test = ["a", "b"], ["c", "d"], pl.struct("a", "b").copula.cdcov(["c", "d"], **options)
lazy = frame.lazy().copula.cdcov(x, y, **options)
for job in (
    lambda: frame.copula.cdcov(x, y, **options),
    lambda: frame.copula.cdcov(x, y, group_by="arm", **options),
    lambda: lazy.collect(engine="streaming"),
    lambda: lazy.collect(engine="in-memory"),
    lambda: pl.collect_all([lazy, lazy.select("n")]),
    lambda: frame.select(test),
    lambda: frame.lazy().group_by("arm").agg(test).collect(engine="streaming"),
    lambda: frame.select(test.over("arm")),
):
    tasks = itertools.count()
    try:
        job()
    except KeyboardInterrupt:
        print(next(tasks))
print(frame.copula.cdcov("a", "b")["n"][0])
"""

TYPED = """
from typing import assert_type

import polars as pl

import polars_copula as copula

eager, lazy = pl.DataFrame(), pl.LazyFrame()
assert_type(copula.cdcov(eager, "a", ["b", pl.col("c")], test=None), pl.DataFrame)
assert_type(copula.chsic(lazy, "a", "b", bandwidth=[0.1, 1]), pl.LazyFrame)
assert_type(copula.ced(eager, "a", other=lazy), pl.DataFrame)
assert_type(copula.cmmd(frame=lazy, cols="a", sample="b"), pl.LazyFrame)
assert_type(copula.transform(lazy), pl.LazyFrame)
assert_type(eager.pipe(copula.cdcov, "a", "b"), pl.DataFrame)
assert_type(lazy.pipe(copula.ced, "a", sample="b"), pl.LazyFrame)
copula.cdcov(eager, "a", "b", test="exact")  # type: ignore[call-overload]
copula.cdcov(eager, "a", "b", kernel="linear")  # type: ignore[call-overload]
copula.cdcov(eager, "a")  # type: ignore[call-overload]
"""


def run_script(text, folder, **options):
    script = folder / "script.py"
    script.write_text(PRELUDE + text)
    return run_python(script, timeout=240, **options)


def test_importing_loads_nothing_heavy():
    loaded = run_python("-c", "import sys, polars_copula; print(*sys.modules)", cwd=ROOT).split()
    assert "polars_copula.namespaces" in loaded
    assert not {"numba", "scipy", "altair", "pandas", "pyarrow", "tqdm"} & set(loaded)


def test_it_works_where_no_cache_can_be_written(tmp_path):
    # Files stand where the folders would go, which stops root too.
    package, home = tmp_path / "polars_copula", tmp_path / "home"
    shutil.copytree(ROOT / "polars_copula", package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in home, *(path.parent / "__pycache__" for path in package.rglob("__init__.py")):
        blocker.touch()
    environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    code = """
import polars as pl, polars_copula as copula
from polars_copula.core.levels import _count_column
frame = pl.DataFrame({"v": [1, 2, 3, 4], "s": [0, 0, 1, 1]})
print(copula.ced(frame, "v", sample="s", test=None)["statistic"][0], _count_column.stats.cache_path)
"""
    statistic, cache = run_python("-c", code, cwd=tmp_path, env=environment).split()
    assert (float(statistic), cache) == (pytest.approx(0.75), "None")


def test_threads_and_spawned_processes_give_the_serial_results(tmp_path):
    environment = {**os.environ, "NUMBA_THREADING_LAYER": "workqueue"}
    assert run_script(CONCURRENT, tmp_path, env=environment).strip() == "same"


@pytest.mark.skipif(sys.platform == "win32", reason="there os.kill ends the process")
def test_ctrl_c_stops_the_work_within_a_few_tasks(tmp_path):
    environment = {**os.environ, "POLARS_MAX_THREADS": "2"}
    *tasks, rows = map(int, run_script(INTERRUPTED, tmp_path, env=environment).split())
    assert (len(tasks), rows) == (8, 2000)
    assert max(tasks) < 50  # each is a few hundredths of a second


def test_a_call_leaves_no_threads_and_no_limit_behind():
    frame = mixed_frame(900)
    copula.cdcov(frame, "a", "b")
    threads, limits = set(threading.enumerate()), threadpool_info()
    copula.cdcov(frame, ["a", "b"], "c", test="permutation")
    assert set(threading.enumerate()) <= threads
    assert threadpool_info() == limits


@pytest.mark.parametrize(
    ("progress", "is_terminal", "delay", "is_shown"),
    [
        (True, False, 1e6, True),
        (False, True, 0, False),
        (None, False, 0, False),
        (None, True, 1e6, False),
        (None, True, 0, True),
    ],
)
def test_progress(progress, is_terminal, delay, is_shown, capsys, monkeypatch):
    monkeypatch.setattr(options, "_PROGRESS_DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    frame = mixed_frame(600)
    for keys in None, "arm":
        copula.cdcov(frame, ["a", "b"], "c", group_by=keys, test="permutation", progress=progress)
        output = capsys.readouterr()
        assert output.out == ""
        assert bool(re.search(r"(permutations|groups): +\d+%", output.err)) == is_shown


def test_type_checkers_see_the_functions(tmp_path):
    (tmp_path / "user.py").write_text(TYPED)
    # With the project's own options, so that the cache of its type check serves here too.
    command = [sys.executable, "-m", "mypy", tmp_path / "user.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert "1 source file" in report
    assert "user.py" not in report


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_no_square_matrix_is_stored(tmp_path):
    code = """
frame = mixed_frame(12_000)
assert call("cdcov", frame, ["a", "b", "c"], ["d", "five", "six"])["estimator"][0] == "corrected"
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""
    assert int(run_script(code, tmp_path)) < 700_000  # kB; one such matrix takes 1,150,000
