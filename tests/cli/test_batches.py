"""The command as shell scripts use it: in parallel, in pipes, interrupted, and out of disk."""

import csv
import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import hqrecog
from hqrecog.cli import batch, output
from hqrecog.io import files, images
from hqrecog.io.entries import Entry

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


SPAWNING = """
import multiprocessing
from hqrecog.cli import main
spawn = multiprocessing.get_context("spawn")
multiprocessing.get_context = lambda _=None: spawn
main()
"""


def spawning(*args, **options):
    command = [sys.executable, "-c", SPAWNING, "recognize", "--format", "jsonl", "--jobs", "2", *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_spawned_workers_give_the_same_answers(samples, tmp_path):
    out, err = spawning(*photos(samples, 30), cwd=tmp_path).communicate()
    assert ([json.loads(line)["best"] for line in out.splitlines()], err) == (["danger"] * 30, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_ctrl_c_while_workers_are_being_spawned(samples, tmp_path):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def is_loading(process):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return any("numpy" in Path(f"/proc/{child}/maps").read_text() for child in children[1:])

    with spawning(*photos(samples, 3000), cwd=tmp_path, start_new_session=True, preexec_fn=listen) as process:
        while not is_loading(process):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_workers_keep_to_a_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert batch.cores() == 1


def test_a_large_photo_is_decoded_once_for_all_its_boxes(model, tmp_path, monkeypatch):
    Image.new("RGB", (1500, 1000)).save(path := tmp_path / "large.bmp")
    entries = [Entry(str(path), None, (number, 0, number + 30, 30), "") for number in range(60)]
    reads, read, plain = [], images.LastImage(), images.read_image
    monkeypatch.setattr(images, "read_image", lambda path: reads.append(path) or plain(path))
    sizes = batch.run_batch(
        model, lambda chunk: [[read(each.path).size for each in chunk]], entries, 2, 96, streaming=False
    )
    assert (list(sizes), len(reads)) == ([[4_500_000] * 60], 1)
    Image.new("RGB", (9, 9)).save(path)
    assert read(str(path)).shape == (9, 9, 3)


@pytest.mark.parametrize("command", ["recognize", "detect"])
def test_paths_with_a_byte_order_mark_or_ended_by_nul(run, samples, tmp_path, command):
    (odd := tmp_path / "a\nb.png").write_bytes((samples / "p1.png").read_bytes())
    for flags, text in (([], f"\ufeff{samples / 'p1.png'}\r\n"), (["-0"], f"{odd}\0")):
        assert json.loads(run(command, "-", *flags, "--format", "jsonl", input=text).stdout)["label"] == "danger"
    assert "use -0" in run(command, "-", input=f"{odd}\0", status=1).stderr


def test_a_tables_other_columns_are_carried_through(run, samples, tmp_path):
    (tmp_path / "t.csv").write_text(f"site,file,best\n007,{samples / 'p1.png'},=1\n008,gone.png,\n")
    lines = run("recognize", "--boxes", "t.csv", "--format", "jsonl", status=1).stdout.splitlines()
    assert [json.loads(line)["extra"] for line in lines] == [{"site": "007", "best": "=1"}, {"site": "008", "best": ""}]
    rows = csv.reader(run("recognize", "--boxes", "t.csv", "--format", "csv", status=1).stdout.splitlines())
    assert [row[-2:] for row in rows] == [["site", "table_best"], ["007", "'=1"], ["008", ""]]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["info >&-", "--help >/dev/full", "info --help >/dev/full", "scale - <&-"])
def test_streams_that_cannot_be_used_give_one_error(tmp_path, line):
    done = subprocess.run(f"'{sys.executable}' -m hqrecog {line}", shell=True, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr[:16], done.stderr.count(b"\n")) == (1, b"Error: standard ", 1)


def test_a_closed_pipe_as_windows_reports_it(monkeypatch):
    class Closed:
        buffer = property(lambda self: self)

        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch, pytest.raises(BrokenPipeError):
        patch.setattr(sys, "stdout", Closed())
        output.emit("line")


def test_a_writer_waits_for_readers_and_clears_up_after_killed_writers(model, trained, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 2, os.replace

    def busy(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    (trained.parent / f".hqrecog-{'0' * 16}.partial").write_bytes(b"half")
    monkeypatch.setattr(files.os, "replace", busy)
    hqrecog.save(model, trained)
    assert (refusals, list(trained.parent.iterdir())) == ([], [trained])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize("megabytes", [60, 140, 210])
def test_too_little_memory_gives_one_line(run, samples, megabytes):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

    (line,) = run("detect", samples / "scene.jpg", "--jobs", 2, status=1, preexec_fn=cap).stderr.splitlines()
    assert "memory" in line.lower()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_crash_under_a_memory_cap_is_reported(tmp_path):
    script = """
import ctypes, resource, hqrecog.api.models, hqrecog.cli
resource.setrlimit(resource.RLIMIT_AS, (1 << 40,) * 2)
hqrecog.api.models.load = lambda _: ctypes.string_at(0)
hqrecog.cli.main(["info"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: not enough memory for this input\n")
