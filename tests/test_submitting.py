"""`refute submit`, with stand-ins for Slurm's commands, and the nightly's own shell script."""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest

from refute.fixtures.commands.submit import _with_our_gpus

NIGHTLY = Path(__file__).parents[1] / ".github/workflows/nightly.yml"


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def write(name, script):
        path = tmp_path / "bin" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("squeue", "expected"),
    [
        ("test -e asked || echo 7 None; touch asked", "Job 7 ended before it measured this"),
        ("echo 7 PartitionTimeLimit", "can never start (PartitionTimeLimit)"),
        ("exit 1", "squeue has stopped answering"),
    ],
    ids=["killed", "never starts", "no answer"],
)
def test_submit_does_not_wait_for_ever(squeue, expected, program, llama, refute, monkeypatch):
    monkeypatch.setattr("refute.fixtures.slurm._POLL", 0)
    monkeypatch.setattr("refute.fixtures.slurm._SILENT_POLLS", 3)
    program("sbatch", "echo Submitted batch job 7")
    program("srun", "exit 1")
    program("sacct", "exit 1")  # as on a cluster without accounting
    program("scancel", "touch cancelled")
    program("squeue", squeue)
    run = refute("submit", f"--model={llama}", "-k", "test_r2")
    assert run.status
    assert expected in run.output
    assert Path("cancelled").exists() == ("never" in expected)


def test_a_local_job_sees_the_gpus_that_we_see(llama, refute, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    shown = subprocess.check_output([*_with_our_gpus(), "printenv", "CUDA_VISIBLE_DEVICES"])
    assert shown == b"2,3\n"
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    Path("test_gpus.py").write_text(
        "import os\nfrom refute.harness import *\n"
        "P = Pack('p', 'P', lambda subject: subject, 'a/b')\n"
        "@P.claim('So.', source='', rule='', where=Where.OUTPUT)\n"
        "def test_gpus(subject): raise NotApplicable(str(os.getenv('CUDA_VISIBLE_DEVICES')))\n"
    )
    (result,) = refute("submit", "--local", "test_gpus.py", f"--model={llama}").headlines
    assert result["reason"] == "None"


@pytest.mark.parametrize(
    ("with_report", "status", "summary"),
    [(2, 3, "Compared with run 2.\nchanged"), (0, 0, "No earlier night has a report")],
)
def test_the_nightly_looks_past_a_failed_night(with_report, status, summary, program, monkeypatch):
    program("gh", f'if [ "$2" = list ]; then echo 3 2 1; else [ "$3" = {with_report} ]; fi')
    program("../.tox/shared/bin/refute", "echo changed; exit 3")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    script = textwrap.dedent(NIGHTLY.read_text().rpartition("run: |\n")[2])
    assert subprocess.run(["bash", "-e", "-c", script], capture_output=True).returncode == status
    assert Path("summary").read_text().startswith(summary)
