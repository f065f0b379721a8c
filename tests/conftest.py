import os
import subprocess
import sys
from pathlib import Path

import pytest

import hqrecog  # it loads numpy only when used, so after the setting below

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the test workers already fill the cores
os.environ.pop("HQRECOG_MODEL", None)

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def samples():
    return ROOT / "sample_data"


@pytest.fixture
def run(tmp_path):
    """Runs the real command in the test's own folder, and checks its exit status and that no traceback shows."""

    def run(*args, status=0, **options):
        command = [sys.executable, "-W", "error", "-m", "hqrecog", *map(str, args)]
        done = subprocess.run(command, **{"cwd": tmp_path, "capture_output": True, "text": True, **options})
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def model(samples):
    """The model of the sample signs."""
    return hqrecog.train(samples / "signs")


@pytest.fixture
def trained(model, tmp_path):
    """That model, as model.h5 in the test's own folder."""
    hqrecog.save(model, tmp_path / "model.h5")
    return tmp_path / "model.h5"
