"""The command as shell scripts use it: in parallel, in pipes, interrupted, and out of disk."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hqrecog

pytestmark = pytest.mark.usefixtures("trained")


@pytest.fixture
def start(tmp_path):
    def start(*args, **options):
        command = [sys.executable, "-m", "hqrecog", "recognize", "--format", "jsonl", *map(str, args)]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    return start


def photos(samples, count):
    return [samples / f"p{number % 5 + 1}.png" for number in range(count)]


def test_jobs_change_neither_order_nor_answers(run, samples):
    one, two = (
        [
            json.loads(line)
            for line in run("recognize", *photos(samples, 90), "--format", "jsonl", "--jobs", jobs).stdout.splitlines()
        ]
        for jobs in (1, 3)
    )
    assert [each["path"] for each in two] == list(map(str, photos(samples, 90)))
    assert [each["label"] for each in one] == [each["label"] for each in two]
    assert [each["d1"] for each in one] == pytest.approx([each["d1"] for each in two], abs=0.01)


def test_sixteen_processes_share_a_model_that_is_being_replaced(start, samples, model, trained):
    readers = [start(samples / "p1.png") for _ in range(16)]
    while any(reader.poll() is None for reader in readers):
        hqrecog.save(model, trained)
    for reader in readers:
        out, err = reader.communicate()
        assert (reader.returncode, err, json.loads(out)["label"]) == (0, b"", "danger")


def test_reading_a_model_takes_no_lock(run, trained):
    fcntl = pytest.importorskip("fcntl")
    with trained.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "43" in run("info").stdout


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_closed_pipe_ends_quietly(start, samples, jobs):
    with start(*photos(samples, 3000), "--jobs", jobs) as process:
        assert json.loads(process.stdout.readline())["label"] == "danger"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_ends_quietly_with_whole_lines(start, samples, jobs):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run in the background inherits "ignore"

    with start(*photos(samples, 3000), "--jobs", jobs, start_new_session=True, preexec_fn=listen) as process:
        first = process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        lines = (first + process.stdout.read()).splitlines(keepends=True)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert len(lines) < 3000
    assert all(line.endswith(b"\n") and json.loads(line)["best"] for line in lines)


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_path_on_standard_input_is_answered_before_the_next(start, samples, jobs):
    with start("-", "--jobs", jobs, stdin=subprocess.PIPE, bufsize=0) as process:
        for path in photos(samples, 2):
            process.stdin.write(f"{path}\n".encode())
            assert json.loads(process.stdout.readline())["path"] == str(path)


def test_a_masks_folder_that_cannot_be_written_gives_one_error(run, samples, tmp_path):
    (tmp_path / "masks").write_text("a file")
    (line,) = run("recognize", *photos(samples, 60), status=1).stderr.splitlines()
    assert line.startswith("Error: masks/")
    assert "cannot be written" in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gives_one_error(run, samples):
    with Path("/dev/full").open("w") as full:
        done = run(
            "recognize", *photos(samples, 60), status=1, capture_output=False, stdout=full, stderr=subprocess.PIPE
        )
    assert done.stderr == "Error: standard output: No space left on device\n"
