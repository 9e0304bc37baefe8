"""Training and scoring on two worker processes."""

import os
import socket
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest

import pusu
from pusu.api import run_training
from pusu.distributed import spread_data
from pusu.errors import ClusterError, DataError
from pusu.io import ReadOptions
from pusu.kernels.progress import displaying
from pusu.metrics import brier_score
from pusu.training.sample import Sample

# The scheduler serves its health on loopback, at another port if the usual one is taken.
pytestmark = pytest.mark.filterwarnings("ignore:Port 8787 is already in use")


@pytest.fixture(scope="module")
def local(table):
    return pusu.train(table, "y", classic=True)


@pytest.fixture(scope="module")
def files(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for at in range(7):  # the last has only a header
        table[at * 10_000 : (at + 1) * 10_000].to_csv(folder / f"{at}.csv", index=False)
    return str(folder / "*.csv")


def assert_alike(model, other, table):
    assert model.classes == other.classes
    np.testing.assert_allclose(model.predict_proba(table), other.predict_proba(table), 0, 1e-9)


def test_classic_frame_on_the_current_client(client, table, local):
    frame = dd.from_pandas(table, npartitions=6)
    frame = dd.concat([frame[frame.visits < 0], frame])  # half of the partitions are empty
    with client.as_current():
        assert_alike(pusu.train(frame, "y", classic=True), local, table)
    assert any("over" in str(entry) for entry in client.cluster.scheduler.transition_log)


def test_classic_files_with_progress(client, table, local, files):
    shares = {}
    options = {"scheduler": client.scheduler.address}
    with displaying(lambda stage, share: shares.setdefault(stage, []).append(share)):
        trained = run_training(files, "y", True, None, options)
    assert_alike(pusu.Model(trained), local, table)
    assert list(shares) == ["Sampling", "Inferring kinds", "Counting"]
    del shares["Inferring kinds"]
    assert all(done == sorted(done) and len(done) > 2 and done[-1] == 1 for done in shares.values())


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_one_file_split_among_workers(client, table, local, tmp_path, monkeypatch, form):
    monkeypatch.setattr("pusu.io.source.SPLIT_BYTES", 20_000)
    getattr(table, f"to_{form}")(path := tmp_path / f"whole.{form}", index=False)
    model = pusu.train(path, "y", classic=True, scheduler=client.scheduler.address)
    assert_alike(model, local, table)


def test_command_line(client, table, local, files, tmp_path):
    options = ["--classic", "--scheduler", client.scheduler.address, "-o", tmp_path / "m.pusu"]
    command = [sys.executable, "-m", "pusu", "train", files, "--target", "y", *options]
    subprocess.run(command, check=True)
    assert_alike(pusu.load(tmp_path / "m.pusu"), local, table)


def test_tuned(client, table, files):
    models = pusu.train(files, "y", scheduler=client.scheduler.address), pusu.train(table, "y")
    spread, whole = (brier_score(table["y"], model.predict_proba(table)) for model in models)
    assert spread == pytest.approx(whole, rel=0.01)


def test_weights_and_rows_that_come_in_another_order_each_time(table):
    weighted = table.assign(w=np.arange(len(table)) % 3)
    frame = dd.from_pandas(weighted, npartitions=3).map_partitions(lambda df: df.sample(frac=1))
    models = [pusu.train(rows, "y", classic=True, weight="w") for rows in (frame, weighted)]
    assert_alike(*models, table)


def test_rows_that_change_between_passes(table):
    passes = iter([table, table[1:], table, table[1:]])
    frame = dd.from_map(lambda _: next(passes), [0], meta=table[:0])
    with pytest.raises(DataError, match=r"changed between .* Persist the frame"):
        pusu.train(frame, "y", classic=True)
    models = [pusu.train(rows, "y", classic=True) for rows in (frame.persist(), table)]
    assert_alike(*models, table)


def test_fit_and_update_hold_one_partition_at_a_time(table, local, monkeypatch):
    frame = dd.from_pandas(table, npartitions=4)
    monkeypatch.setattr(type(frame), "compute", None)
    fitted = pusu.ClassicNB().fit(frame.drop(columns="y"), frame.y)
    assert_alike(fitted.model_, local, table)
    updated = [pusu.train(table[::50], "y", classic=True).update(rows) for rows in (frame, table)]
    assert_alike(*updated, table)


def test_fit_refuses_rows_that_come_in_another_order(table):
    passes = iter([table[["size"]], table[["size"]][::-1]])
    frame = dd.from_map(lambda _: next(passes), [0], meta=table[["size"]][:0])
    with pytest.raises(DataError, match="partition 0 changed between two passes"):
        pusu.ClassicNB().fit(frame, table.y)


def test_no_rows(table):
    with pytest.raises(DataError, match="0 sample"):
        pusu.train(dd.from_pandas(table[:0], npartitions=1), "y")


def test_error_on_a_worker(client, table, files):
    address = client.scheduler.address
    with pytest.raises(DataError, match="no column 'absent'"):
        pusu.train(files, "absent", scheduler=address)
    frame = dd.from_pandas(table.assign(visits=[1] * 59_999 + [-3]), npartitions=2)
    with pytest.raises(DataError, match="partition 1, row 30000: column 'visits' holds -3"):
        pusu.train(frame, "y", classic=True, columns={"visits": "poisson"}, scheduler=address)


def test_notice_on_a_worker(client, tmp_path):
    path = tmp_path / "sums.csv"
    path.write_text("c,y\np,0\nq,1\np,1\nTotal,2\n")
    with pytest.warns(pusu.PusuWarning, match="skipped 1 row below the table"):
        pusu.train(path, "y", classic=True, scheduler=client.scheduler.address)


def test_scoring(client, table, local):
    frame = dd.from_pandas(table, npartitions=4)
    frame, rows = frame[frame.y != "a"], table[table.y != "a"]
    probabilities, labels = local.predict_proba(frame), local.predict(frame, costs={"c": 9})
    assert isinstance(probabilities, da.Array)
    assert probabilities.numblocks == (4, 1)
    np.testing.assert_allclose(client.compute(probabilities).result(), local.predict_proba(rows))
    assert client.compute(labels).result().tolist() == local.predict(rows, {"c": 9}).tolist()
    with pytest.raises(DataError, match="no column 'size'"):
        local.predict(frame.drop(columns="size"))


def test_scoring_uses_the_model_as_it_was(table):
    model = pusu.train(table[::50], "y", classic=True)
    before, lazy = model.predict_proba(table), model.predict_proba(dd.from_pandas(table, 2))
    model.update(table[:500])
    np.testing.assert_allclose(lazy.compute(), before)


def test_killed_worker(client, table, local, tmp_path):
    def read(at):
        """The worker that reads this part for the second pass ends itself."""
        if at == 4:
            with (tmp_path / "readers").open("a") as readers:
                print(os.getpid(), file=readers)
            if len((tmp_path / "readers").read_text().split()) == 2:
                os.kill(os.getpid(), 9)
        return table[at * 10_000 : (at + 1) * 10_000]

    frame = dd.from_map(read, range(6), meta=table[:0])
    model = pusu.train(frame, "y", classic=True, scheduler=client.scheduler.address)
    _, killed, successor = (tmp_path / "readers").read_text().split()
    assert killed != successor
    assert_alike(model, local, table)
    client.wait_for_workers(2)  # a cluster cannot close cleanly while a worker is restarting


def test_unreachable_scheduler(files, monkeypatch):
    monkeypatch.setattr("pusu.distributed.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # bound but not listening, so nobody else can take the port
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"cannot reach a Dask scheduler at {address}"):
            pusu.train(files, "y", scheduler=address)


def test_another_release_on_the_workers(client, files, monkeypatch):
    monkeypatch.setattr("pusu.distributed.cluster.__version__", "99")
    with pytest.raises(ClusterError, match="but needs 99"):
        pusu.train(files, "y", scheduler=client.scheduler.address)


def test_another_release_on_the_current_client(client, table, local, monkeypatch):
    monkeypatch.setattr("pusu.distributed.cluster.__version__", "99")
    frame = dd.from_pandas(table, 2)
    for use in (lambda: pusu.train(frame, "y"), lambda: local.predict(frame)):
        with client.as_current(), pytest.raises(ClusterError, match=r"the worker at .* needs 99"):
            use()


def test_a_path_that_a_worker_cannot_see(client, tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,a\n")
    shared = {"target": "y", "weight": None}
    with spread_data(path, ReadOptions(), client.scheduler.address, shared) as data:
        path.unlink()
        with pytest.raises(FileNotFoundError, match=r"on the worker at tcp:.*a\.csv: there is no"):
            data.gather(Sample(), None, "")


def test_standard_input(client):
    with pytest.raises(DataError, match="standard input"):
        pusu.train("-", "y", scheduler=client.scheduler.address)


def test_without_dask():
    code = "import sys; sys.modules['dask'] = None; import pusu.distributed"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "ClusterError: this needs Dask" in errors
    assert 'pip install ".[dask]"' in errors
