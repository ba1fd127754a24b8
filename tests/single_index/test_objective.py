"""The O(n) objective, its derivatives and its sandwich, against their n×n definitions."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import rankdata

import polars_copula as copula
from polars_copula.core.single_index import bias, search
from polars_copula.core.single_index.objective import Index, Objective
from polars_copula.core.single_index.response import Response
from polars_copula.core.single_index.sandwich import derivatives
from polars_copula.frame.ranks import to_columns

N = 150
RNG = np.random.default_rng(0)
X = RNG.normal(size=(3, N))
Y = np.sin(X[0] + X[1]) + RNG.normal(size=N) / 3
RESPONSES = {
    "continuous": [Y],
    "tied": [Y.round()],
    "heavy": [Y + RNG.standard_cauchy(N)],
    "labels": [np.array(["a", "b", "c"])[np.digitize(Y, [-0.5, 0.5])]],
    "two columns": [Y, X[0] + RNG.normal(size=N)],
    "mixed": [Y, np.where(X[2] > 0, "a", "b")],
}


def centred_gram(columns, ranks):
    squared = 0
    for column in columns:
        if column.dtype.kind == "U":
            squared = squared + 4.0 * (column[:, None] != column)
        else:
            scores = ndtri((rankdata(column) - 0.5) / len(column)) if ranks else column
            squared = squared + (np.subtract.outer(scores, scores) / scores.std(ddof=1)) ** 2
    gram = np.exp(-squared / (2 * len(columns)))
    return gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()


def dense(direction, x, gram):
    steps = x[:, :, None] - x[:, None]
    gaps = np.tensordot(direction, steps, 1)
    products = np.exp(-(gaps**2) / 2) * gram
    hessian = np.einsum("ij,pij,qij->pq", (gaps**2 - 1) * products, steps, steps) / gram.size
    return products.mean(), (-gaps * products * steps).mean(axis=(1, 2)), hessian


def response_of(columns, ranks=True):
    series = [pl.Series(str(place), column) for place, column in enumerate(columns)]
    return Response(*to_columns([series], np.array([0, len(columns[0])]), ranks=ranks))


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize("x", [X, X**5], ids=["normal", "far out"])
@pytest.mark.parametrize("name", RESPONSES)
def test_objective_and_derivatives_equal_the_definition(name, x, ranks):
    response, direction = response_of(RESPONSES[name], ranks), np.array([0.6, 0.64, -0.48])
    index = Index(Objective(x, response.features()), direction[None])
    value, gradient, hessian = dense(direction, x, centred_gram(RESPONSES[name], ranks))
    assert index.values[0] == pytest.approx(value, rel=1e-6)
    assert index.gradients[0] == pytest.approx(gradient, abs=1e-6 * np.abs(gradient).max())
    assert derivatives(index, response)[0] == pytest.approx(hessian, abs=1e-4 * abs(hessian).max())


@pytest.mark.parametrize("name", RESPONSES)
def test_the_fit_is_the_dense_maximum(name):
    gram, covariance = centred_gram(RESPONSES[name], True), np.cov(X)
    y = {f"y{place}": column for place, column in enumerate(RESPONSES[name])}
    frame = pl.DataFrame({**dict(zip("abc", X, strict=True)), **y})
    fit = copula.single_index(frame, list("abc"), list(y))

    def loss(beta):
        t = beta @ X / np.sqrt(beta @ covariance @ beta)
        return -np.log((np.exp(-(np.subtract.outer(t, t) ** 2) / 2) * gram).mean())

    lowest = min(minimize(loss, start).fun for start in np.eye(3))
    beta = fit["estimate"].to_numpy()
    assert beta @ covariance @ beta == pytest.approx(1)
    assert loss(beta) == pytest.approx(lowest, abs=1e-7)
    assert fit["statistic"][0] == pytest.approx(np.exp(-lowest), rel=1e-6)


@pytest.mark.parametrize("ranks", [True, False])
def test_standard_errors_match_the_jackknife_off_the_model(ranks):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3, 200))
    y = x[0] + x[1] / 2 + np.exp(x[2]) / 3 + rng.normal(size=200) / 2
    frame = pl.DataFrame({**dict(zip("abc", x, strict=True)), "y": y}).with_row_index("row")
    others = frame.select(out="row").join(frame, how="cross").filter(pl.col("out") != pl.col("row"))
    fits = copula.single_index(others, list("abc"), "y", group_by="out", ranks=ranks)
    jackknife = fits["estimate"].to_numpy().reshape(200, 3).std(axis=0) * np.sqrt(199)
    fit = copula.single_index(frame, list("abc"), "y", ranks=ranks)
    assert fit["std_error"].to_numpy() == pytest.approx(jackknife, rel=0.1)


def test_the_regression_yardstick_has_the_gradient_of_its_value():
    objective, direction = Objective(X, response_of([Y]).features()), np.array([[0.6, 0.0, 0.8]])
    up, down = (bias.explained(objective, direction + h * np.eye(3))[0] for h in (1e-4, -1e-4))
    assert bias.explained(objective, direction)[1][0] == pytest.approx((up - down) / 2e-4, abs=1e-4)


@pytest.mark.parametrize("rows", [200, 1000])
def test_the_search_does_as_well_as_forty_starts(rows):
    rng = np.random.default_rng(1)
    for _ in range(5):
        x = rng.normal(size=(10, rows))
        response = response_of([x[:3].sum(axis=0) ** 2 / 3 + rng.normal(size=rows)])
        objective = Objective(x, response.features())
        found = search.search(objective, rng, search.search(objective.head(rows // 2), rng))
        best = search.climb(objective.evaluate, rng.normal(size=(40, 10)), search.FINE)
        assert abs(found.directions[0] @ best.directions[0]) > 0.999
