"""The GPU path without a GPU: CUDA's device rules, enforced on the CPU, with no network."""

import os
import subprocess
import sys
from pathlib import Path


def test_everything_runs_on_pretend_gpus(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    cases = Path(__file__).with_name("gpu_cases.py")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", cases],
        env=os.environ | offline | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
