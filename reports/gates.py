"""What turns a run red, apart from errors: each headline's record, and the run as a whole."""

from dataclasses import dataclass

from refute.harness.verdicts.results import CONTROLS, Result, Results
from refute.reports.ledger import Ledger
from refute.reports.losses import MEASURED, Baseline, describe_loss, outcome


@dataclass(frozen=True)
class Gates:
    ledger: Ledger
    baseline: Baseline | None = None
    must_hold: bool = False
    recording: bool = False

    def alarm(self, headline: Result) -> str | None:
        """Mark a headline against the ledger, and say why it turns the run red, if it does."""
        if headline.source in CONTROLS:
            return None
        headline.ledger, alarm = self.ledger.compare(headline)
        if self.must_hold and headline.verdict != "holds":
            verdict = headline.verdict.replace("_", " ")
            return f"{verdict}, but --require=holds was given: {headline.reason}"
        if self.baseline and self.baseline.counterparts(headline):
            if lost := self.baseline.lost_by(headline):
                return f"lost: on {lost[0].subject} {describe_loss(outcome(lost[0]), headline)}"
            if headline.ledger == "unrecorded":
                return None  # the baseline expects this refutation
        if alarm is None or self.recording:
            return None
        return f"{alarm} If that is expected, run again with --record."

    def run_alarm(self, results: Results, *, selected: bool) -> str | None:
        """Why a run is red though no headline is. `selected`: claims were left out on purpose."""
        headlines = [result for result in results.headlines if result.source not in CONTROLS]
        if not any(result.verdict in MEASURED for result in headlines or results.results):
            return "No claim was measured, so this run cannot pass."
        if (self.must_hold or self.baseline) and not headlines:
            return "--require and --baseline judge headlines, and this run selected none."
        if self.baseline is None:
            return None
        if not any(map(self.baseline.counterparts, headlines)):
            return "The baseline has none of this run's claims, so nothing was compared."
        absent = {was.title for was in self.baseline.left_out_of(results)}
        absent -= {result.title for result in headlines}
        if absent and not selected:
            return (
                f"These claims held in the baseline, and were not run: {', '.join(sorted(absent))}."
                " To leave them out on purpose, select the others with -k."
            )
        return None
