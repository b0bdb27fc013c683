"""The nightly is red on a refutation that the ledger lacks, so the ledger must cover it."""

import json
import re
from pathlib import Path

from refute.reports.ledger import Ledger

ROOT = Path(__file__).parents[1]


def test_the_ledger_has_every_pack_that_the_nightly_runs_on_each_default_model(refute):
    workflow = (ROOT / ".github/workflows/nightly.yml").read_text(encoding="utf-8")
    models, largest = (json.loads(found) for found in re.findall(r"'(\[.*?\])'", workflow))
    (left_out,) = re.findall(r"'not (\w+)'", workflow)
    packs = set(re.findall(r"(\w+)/test_\w+\.py::", refute("run", "--co", "-q").output))
    assert {"sphere", left_out} <= packs
    wanted = {(m, pack) for m in models for pack in packs if m not in largest or pack != left_out}
    entries = Ledger.read(ROOT / "reports/ledger.json").entries.values()
    assert wanted - {(entry.model, entry.claim.partition(".")[0]) for entry in entries} == set()
