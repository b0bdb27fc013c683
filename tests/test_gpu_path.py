"""The GPU path, with no network: on the CPU under CUDA's device rules, and on a real GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_cases(folder, **environment):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder), "HF_HUB_CACHE": str(folder)}
    cases = Path(__file__).with_name("gpu_cases.py")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", cases],
        env=os.environ | offline | environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_everything_runs_on_pretend_gpus(tmp_path):
    run_cases(tmp_path, CUDA_VISIBLE_DEVICES="")


@pytest.mark.gpu
def test_everything_runs_on_real_gpus(tmp_path):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("this machine has no CUDA device")
    run_cases(tmp_path)
