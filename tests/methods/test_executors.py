import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import polars_copula as copula


@pytest.fixture(scope="module")
def frame():
    """Enough columns for many blocks; the sparse ones need a second round of permutations."""
    rng = np.random.default_rng(0)
    values = rng.random((300, 400))
    values[:60] *= rng.random((60, 400)) < 0.05
    values[-5:, :9] = np.nan
    return pl.DataFrame(values.T).with_columns(label=rng.choice(list("abc"), 400))


@pytest.fixture(scope="module")
def local(frame):
    return copula.screen(frame)


class Watched(Executor):
    """Passes tasks on, and calls `on_submit` with the number of each."""

    def __init__(self, inner, on_submit=lambda count: None):
        self.inner, self.on_submit, self.sizes = inner, on_submit, []
        self.in_flight = self.most_in_flight = 0

    def submit(self, function, task):
        self.sizes.append(len(pickle.dumps(task)))
        self.on_submit(len(self.sizes))
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        future = self.inner.submit(function, task)
        result = future.result

        def collect():
            self.in_flight -= 1
            return result()

        future.result = collect
        return future


def test_tasks_are_small_and_few_are_in_flight():
    frame = pl.DataFrame(np.random.default_rng(0).random((50, 3100)))
    with ThreadPoolExecutor(2) as pool:
        watched = Watched(pool)
        result = copula.screen(frame, top=5, executor=watched)
    assert result.height == 5
    assert watched.most_in_flight <= 64 < len(watched.sizes)
    assert max(watched.sizes) < frame.estimated_size() / 8


def test_a_process_pool_gives_the_local_result(frame, local):
    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert_frame_equal(copula.screen(frame, executor=pool), local, check_exact=True)


def test_a_dask_cluster_gives_the_local_result_even_if_a_worker_dies(frame, local):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(
            n_workers=2,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        executor = client.get_executor()
        assert_frame_equal(copula.screen(frame, executor=executor), local, check_exact=True)

        victim = min(client.run(os.getpid).values())
        watched = Watched(executor, lambda count: count == 8 and os.kill(victim, signal.SIGKILL))
        assert_frame_equal(copula.screen(frame, executor=watched), local, check_exact=True)
        assert len(watched.sizes) > 8
        assert victim not in client.run(os.getpid, on_error="ignore").values()
