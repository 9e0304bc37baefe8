import datetime
import decimal
import hashlib
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pusu
from pusu.core import limits
from pusu.errors import ModelFileError
from tests.made_up import churn

TABLE = churn(300)[0]


@pytest.fixture(scope="module")
def model():
    return pusu.train(TABLE, "churn")


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.pusu")
    return tmp_path / "model.pusu"


def rewrite(path, change, forge_checksums=False):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    if forge_checksums:
        del members["checksums.json"]
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
        members["checksums.json"] = json.dumps(sums)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def in_manifest(old, new):
    def change(members):
        assert old in members["manifest.json"]
        members["manifest.json"] = members["manifest.json"].replace(old, new)

    return change


def test_a_loaded_model_is_the_same(model, path):
    loaded = pusu.load(path)
    assert (loaded.classes, loaded.target, loaded.columns) == (
        model.classes,
        "churn",
        model.columns,
    )
    assert_array_equal(loaded.predict_proba(TABLE), model.predict_proba(TABLE))


def test_neither_file_nor_pickle_holds_training_rows(model, path):
    value = TABLE["tenure"][0].tobytes()
    with zipfile.ZipFile(path) as archive:
        assert not any(value in archive.read(name) for name in archive.namelist())
    assert value not in pickle.dumps(model)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [2**70, 2**70 + 1],
        [1.0, 2.0],
        ["\ud800", "是"],
        [b"a", b"b"],
        [decimal.Decimal(1), decimal.Decimal(2)],
        [datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)],
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_keep_their_type(labels, tmp_path):
    pusu.ClassicNB().fit([[0], [9], [1], [8]], labels * 2).model_.save(tmp_path / "m.pusu")
    found = pusu.load(tmp_path / "m.pusu").predict([[0], [9]]).tolist()
    assert (found, type(found[0])) == (labels, type(labels[0]))


def test_any_cut_or_flipped_byte_is_refused_or_harmless(model, path):
    whole, expected = path.read_bytes(), model.predict_proba(TABLE[:5])
    for at in np.random.default_rng(0).integers(0, len(whole), 150):
        path.write_bytes(whole[:at])
        with pytest.raises(ModelFileError):
            pusu.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = pusu.load(path)
        except ModelFileError:
            continue
        assert_array_equal(loaded.predict_proba(TABLE[:5]), expected)  # such as a member's date


@pytest.mark.parametrize(
    ("change", "forged", "message"),
    [
        (in_manifest(b'"yes"', b'"yup"'), False, "does not match its checksum"),
        (
            in_manifest(b'"format_version": 3', b'"format_version": 99'),
            False,
            "version 99.*Upgrade",
        ),
        (lambda members: members.pop("0.npy"), False, "members are not those"),
        (lambda members: members.pop("manifest.json"), False, "not a pusu model"),
        (in_manifest(b'"grid_layout"', b'"Popen"'), True, "damaged"),
        (in_manifest(b'["no", "yes"]', b'["no", "or", "yes"]'), True, "do not fit"),
        (lambda members: members.update({"0.npy": members["0.npy"][:-8]}), True, "stated size"),
    ],
)
def test_an_altered_file_is_refused(path, change, forged, message):
    rewrite(path, change, forged)
    with pytest.raises(ModelFileError, match=message):
        pusu.load(path)


def test_loading_never_runs_code(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    array = io.BytesIO()
    np.save(array, np.array([Trap()]))
    rewrite(path, lambda members: members.update({"0.npy": array.getvalue()}), True)
    (tmp_path / "pickle.pusu").write_bytes(pickle.dumps(Trap()))
    for file in (path, tmp_path / "pickle.pusu"):
        with pytest.raises(ModelFileError):
            pusu.load(file)
    assert not (tmp_path / "ran").exists()


def test_a_file_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(ModelFileError, match="limit"):
        pusu.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="no model file"):
        pusu.load(tmp_path / "none.pusu")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize(
    ("mishap", "status"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", -getattr(signal, "SIGKILL", 0)),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", 1),
    ],
    ids=["kill", "full disk"],
)
def test_a_mishap_in_saving_leaves_the_old_file(path, mishap, status):
    before = path.read_bytes()
    code = (
        f"import os, pusu, resource; m = pusu.load({path.name!r}); {mishap}; m.save({path.name!r})"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=path.parent, capture_output=True)
    assert (done.returncode, path.read_bytes()) == (status, before)
    if status == 1:
        assert b"cannot write model.pusu" in done.stderr
        assert list(path.parent.iterdir()) == [path]


def test_a_pickle_carries_the_files_bytes(model, path):
    estimator = pusu.NaiveBayes().fit(TABLE.drop(columns="churn"), TABLE["churn"])
    assert path.read_bytes() in pickle.dumps(model)
    for original in (model, estimator):
        pickled = pickle.dumps(original)
        assert b"pusu.core" not in pickled
        assert_array_equal(
            pickle.loads(pickled).predict_proba(TABLE), original.predict_proba(TABLE)
        )


def test_what_could_not_be_loaded_is_not_saved(model, path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(limits, "MAX_MANIFEST_BYTES", 1000)
    with pytest.raises(pusu.PusuError, match="past the limit"):
        model.save(path)
    assert path.read_bytes() == before
