"""Separate worker processes, on loopback, give what one machine does."""

import json
import os
import socket
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import liftplan
from liftplan import cluster
from scenarios.simulate.campaigns import spec_of
from tests.optimizer.oracles import draw_amounts

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        cluster.local_cluster(2) as local,
        distributed.Client(local, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def kill_at(monkeypatch, tmp_path):
    """Makes one worker die in the middle of a step, with all that it holds."""

    def arm(step):
        keep, steps, fuse = cluster.DaskWorkers.keep, [], tmp_path / "fuse"
        fuse.touch()

        def dying(function, *arguments):
            try:
                fuse.unlink()
            except FileNotFoundError:
                return function(*arguments)
            os._exit(1)

        def keep_or_die(self, function, *sequences):
            steps.append(function)
            fatal = len(steps) == step
            return keep(self, partial(dying, function) if fatal else function, *sequences)

        monkeypatch.setattr(cluster.DaskWorkers, "keep", keep_or_die)
        return fuse

    return arm


def workers_of(client):
    client.wait_for_workers(2, timeout=30)
    return set(client.run(os.getpid).values())


def test_allocate_gives_the_same_plan_also_when_a_worker_dies(client, kill_at):
    case = draw_amounts(np.random.default_rng(0), 300_000, 5, "flat_costs")
    case = {"value": case["value"].round(1), "cost": case["cost"], "budget": 2e5, "stock": {0: 900}}
    alone = liftplan.allocate(**case)
    before = workers_of(client)
    assert os.getpid() not in before
    whole = liftplan.allocate(**case, cluster=client)
    fuse = kill_at(8)
    wounded = liftplan.allocate(**case, cluster=client)
    assert not fuse.exists() and workers_of(client) != before
    for plan in (whole, wounded):
        assert (plan.choice == alone.choice).all()
        assert (plan.value, plan.bound) == (alone.value, alone.bound)


def test_a_run_over_partitions_gives_the_same_targets_when_a_worker_dies(
    client, kill_at, coupons, coupon_run, command, tmp_path, monkeypatch
):
    (customers := tmp_path / "customers").mkdir()
    for number, part in coupons.customers.groupby(coupons.customers.index // 1000):
        part.to_parquet(customers / f"{number}.parquet")
    spec = spec_of(coupons, budget=900)
    spec["data"] |= {"history": "history.parquet", "customers": "customers"}
    coupons.history.to_parquet(tmp_path / "history.parquet")
    keys = pd.json_normalize(spec).dropna(axis=1).to_dict("records")[0]
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
    (tmp_path / "campaign.toml").write_text("".join(lines))
    monkeypatch.setattr("scenarios.campaign.tables.parquet.PART_ROWS", 1000)
    before, fuse = workers_of(client), kill_at(8)
    arguments = "--out", tmp_path / "run", "--cluster", client.scheduler.address
    code, _, error = command("run", tmp_path / "campaign.toml", *arguments)
    assert code == 0, error
    assert not fuse.exists() and workers_of(client) != before
    assert len(list((tmp_path / "run" / "targets").glob("*.parquet"))) == 4
    assert_frame_equal(pd.read_parquet(tmp_path / "run" / "targets"), coupon_run.targets)


def test_bad_numbers_on_a_worker_are_refused_as_on_one_machine(client):
    with pytest.raises(liftplan.ProblemError, match="value is nan in row 1"):
        liftplan.allocate([1, np.nan], 1, cluster=client)


def test_a_local_cluster_listens_on_loopback_only(client):
    import psutil

    processes = [psutil.Process(pid) for pid in (os.getpid(), *workers_of(client))]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:  # bound but not listening, so nothing else can answer there
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(liftplan.InputError, match=f"No Dask scheduler answers at {address}"):
            liftplan.allocate([1], [1], cluster=address)


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with cluster.local_cluster(0) as empty, pytest.raises(liftplan.InputError, match="no workers"):
        liftplan.allocate([1], [1], cluster=empty.scheduler_address)
