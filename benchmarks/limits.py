"""Start-up times, memory and the largest jobs: `python -m benchmarks.limits [word …]`.

Each job runs in a process of its own. Words pick the jobs whose names hold them.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import polars as pl

from benchmarks.harness import normal_frame, seconds


def _timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _import():
    return _timed(lambda: __import__("polars_copula"))


def _names(frame, width):
    return frame.columns[:width], frame.columns[width:]


def _first_call(width):
    frame = normal_frame(1000, 2 * width, tied=False)
    return _timed(lambda: frame.copula.cdcov(*_names(frame, width)))


def _warm(rows, columns, call):
    """Time one run, after a small one has compiled the code."""

    def job():
        frame = normal_frame(rows, columns, tied=False)
        call(frame[:2000, :40])
        return _timed(lambda: call(frame))

    return job


def _small_call():
    frame = normal_frame(100, 2, tied=False)
    return seconds(lambda: frame.copula.cdcov("c0", "c1"))


def _chsic_over_cdcov():
    tests = normal_frame(1_000_000, 2, tied=False).copula
    return seconds(lambda: tests.chsic("c0", "c1")) / seconds(lambda: tests.cdcov("c0", "c1"))


def _screen_over_clean(rows, columns, share, value):
    def job():
        clean = normal_frame(rows, columns, tied=False)
        is_spoilt = np.random.default_rng(1).random((columns, rows)) < share
        spoilt = clean.select(
            pl.when(pl.Series(mask)).then(value).otherwise(name).alias(name)
            for name, mask in zip(clean.columns, is_spoilt, strict=True)
        )
        return seconds(spoilt.copula.screen) / seconds(clean.copula.screen)

    return job


def _target_over_spearman():
    frame = normal_frame(500, 20_001, tied=False)
    correlations = [pl.corr(name, "c0", method="spearman") for name in frame.columns[1:]]
    ours = seconds(lambda: frame.copula.screen(y_cols="c0"))
    return ours / seconds(lambda: frame.select(correlations))


def _one_thread_over_two():
    one, two = (_in_process("screen, 1,000 × 1,000", POLARS_MAX_THREADS=count)[0] for count in "12")
    return one / two


def _three_by_three(frame):
    return frame.copula.cdcov(*_names(frame, 3))


def _drift(frame):
    return frame[: len(frame) // 2].copula.drift(frame[len(frame) // 2 :])


def _single_index(frame):
    return frame.copula.single_index(frame.columns[1:], pl.col("c0") + pl.col("c1") ** 2)


# The job, its unit, the most that it may measure (or minus the least), and the most GB.
JOBS = {
    "import, after Polars": (_import, "s", 0.15, None),
    "first call ever, 1×1": (lambda: _first_call(1), "s", 8, None),
    "first call ever, 3×3": (lambda: _first_call(3), "s", 8, None),
    "first call in a later process": (lambda: _first_call(1), "s", 1.5, None),
    "warm call, 100 rows": (lambda: 1000 * _small_call(), "ms", 2, None),
    "chsic ÷ cdcov, 1×1, 1,000,000 rows": (_chsic_over_cdcov, "×", 2, None),
    "cdcov 3×3, 100,000 rows": (_warm(100_000, 6, _three_by_three), "s", None, 1),
    "cdcov 3×3, 10,000,000 rows": (_warm(10_000_000, 6, _three_by_three), "s", 60, None),
    "screen, 1,000 × 1,000": (
        _warm(1000, 1000, lambda frame: frame.copula.screen()),
        "s",
        None,
        None,
    ),
    "screen, one thread ÷ two": (_one_thread_over_two, "×", -1.7, None),
    "screen, 5% missing ÷ clean, 500 columns × 1,000 rows": (
        _screen_over_clean(1000, 500, 0.05, None),
        "×",
        4,
        None,
    ),
    "screen, 5% missing ÷ clean, 300 columns × 10,000 rows": (
        _screen_over_clean(10_000, 300, 0.05, None),
        "×",
        4,
        None,
    ),
    "screen, 95% zeros ÷ clean, 500 columns × 1,000 rows": (
        _screen_over_clean(1000, 500, 0.95, 0),
        "×",
        10,
        None,
    ),
    "screen, 95% zeros ÷ clean, 300 columns × 10,000 rows": (
        _screen_over_clean(10_000, 300, 0.95, 0),
        "×",
        10,
        None,
    ),
    "screen of a target ÷ Polars' Spearman, 20,000 columns × 500 rows": (
        _target_over_spearman,
        "×",
        2,
        None,
    ),
    "screen, top=100, 10,000 columns × 200 rows": (
        _warm(200, 10_000, lambda frame: frame.copula.screen(top=100)),
        "s",
        None,
        2,
    ),
    "drift with dependence, 20 columns, 1,000,000 rows a side": (
        _warm(2_000_000, 20, _drift),
        "s",
        15,
        3,
    ),
    "single_index, 1,000,000 rows × 10": (_warm(1_000_000, 11, _single_index), "s", 20, 2),
}


def _in_process(name, **environment):
    """Return what a job measures, and the peak memory of its process in GB."""
    command = [sys.executable, "-m", "benchmarks.limits", "--inside", name]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def _inside(name):
    if not name.startswith("import"):
        import polars_copula  # noqa: F401
    value = JOBS[name][0]()
    unit = 1 if sys.platform == "darwin" else 1024
    print(json.dumps([value, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9]))


def _beside(value, limit, unit):
    if limit is None:
        return f"{value:.3g} {unit} | "
    is_met = value <= limit if limit > 0 else value >= -limit
    verdict = "" if is_met else ", missed"
    return f"{value:.3g} {unit} | {'≤' if limit > 0 else '≥'} {abs(limit):g}{verdict}"


def main(words):
    print("| Job | Measured | Limit | Peak memory | Limit |\n|---|---|---|---|---|")
    for name, (_, unit, limit, most_memory) in JOBS.items():
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as empty:
            if "later" in name:
                _in_process(name)
            value, memory = _in_process(
                name, **({"NUMBA_CACHE_DIR": empty} if "ever" in name else {})
            )
        print(
            f"| {name} | {_beside(value, limit, unit)} | {_beside(memory, most_memory, 'GB')} |",
            flush=True,
        )


if __name__ == "__main__":
    _inside(sys.argv[2]) if sys.argv[1:2] == ["--inside"] else main(sys.argv[1:])
