"""Run mypy on the source under the names that it is installed as: `refute.harness` and so on."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]

with TemporaryDirectory() as links:
    package = Path(links, "refute")
    package.mkdir()
    for folder in ("harness", "reports", "fixtures", "claims"):
        (package / folder).symlink_to(ROOT / folder)
    command = [sys.executable, "-m", "mypy", "--config-file", ROOT / "pyproject.toml"]
    command += ["--cache-dir", ROOT / ".mypy_cache", "-p", "refute"]
    sys.exit(subprocess.run(command, cwd=links, env=os.environ | {"MYPYPATH": links}).returncode)
