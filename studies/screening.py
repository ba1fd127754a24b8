"""What a default screen reports on noise, and on planted shapes: `python -m studies.screening`."""

import numpy as np
import polars as pl
from scipy import stats

import polars_copula as copula

LEVEL = 0.05
NOISE = {
    "continuous": lambda rng, shape: rng.normal(size=shape),
    "95% zeros": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) > 0.95),
    "counts, mean 0.05": lambda rng, shape: rng.poisson(0.05, shape),
}
SHAPES = {
    "parabola": lambda t: (t, 2 * t**2),
    "circle": lambda t: (np.cos(np.pi * t), np.sin(np.pi * t)),
    "wave": lambda t: (t, np.cos(2 * np.pi * t)),
}


def false_alarms(noise, runs, rows=400, columns=500):
    """Return the share of screens of pure noise that report any pair."""
    frames = (
        pl.DataFrame(NOISE[noise](np.random.default_rng(run), (rows, columns)))
        for run in range(runs)
    )
    return np.mean(
        [copula.screen(frame, max_p=LEVEL, progress=False).height > 0 for frame in frames]
    )


def planted(run, method, rows=1000, columns=200, copies=5):
    """Return the share of each shape that we and Spearman find, and our share of false findings."""
    rng = np.random.default_rng(run)
    values, truth = rng.normal(size=(columns, rows)), []
    for index, shape in enumerate(list(SHAPES) * copies):
        values[2 * index], y = SHAPES[shape](rng.uniform(-1, 1, rows))
        values[2 * index + 1] = y + 0.2 * values[2 * index + 1]
        truth.append((f"column_{2 * index}", f"column_{2 * index + 1}", shape))
    result = copula.screen(pl.DataFrame(values.T), method=method, progress=False)
    spearman_p = 2 * stats.norm.sf(result["spearman"].abs().to_numpy() * np.sqrt(rows - 1))
    result = result.with_columns(
        ours=pl.col("p_adjusted") <= LEVEL,
        theirs=stats.false_discovery_control(spearman_p) <= LEVEL,
    ).join(pl.DataFrame(truth, ["x", "y", "shape"], orient="row"), on=["x", "y"], how="left")
    found = result.drop_nulls("shape").group_by("shape").agg(pl.col("ours", "theirs").mean())
    false = result.filter("ours")["shape"].is_null().mean() or 0.0
    return found.with_columns(false=false)


def main(runs=100):
    print("| Noise | Screens with any finding |\n|---|---|")
    for noise in NOISE:
        print(f"| {noise} | {false_alarms(noise, runs):.1%} |", flush=True)
    print(f"\n| Method | {' | '.join(SHAPES)} | Found by Spearman | False discovery rate |")
    print("|---" * (len(SHAPES) + 3) + "|")
    for method in "cdcov", "chsic":
        found = pl.concat(planted(run, method) for run in range(runs))
        shares = [found.filter(shape=shape)["ours"].mean() for shape in SHAPES]
        shares += [found["theirs"].mean(), found["false"].mean()]
        print(f"| {method} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
