"""The report of claims that were evaluated without pytest, as in a notebook."""

from pathlib import Path

from refute.harness.verdicts.notebook import Evaluations
from refute.harness.verdicts.results import Results
from refute.reports.privacy import Privacy
from refute.reports.provenance import conditions, describe_run, describe_subject
from refute.reports.publish import publish


def write_report(evaluations: Evaluations, folder: Path) -> Path:
    subject, results = evaluations.subject, Results(results=[])
    privacy = Privacy(subject.settings.options.values())
    for claim, evaluation in evaluations.parts:
        own = [privacy.result(r) for r in (evaluation.headline, *evaluation.layers.values())]
        for result in own:
            result.conditions = conditions(subject.settings)
        headline = own[0]
        results.results += own
        results.claims[claim.id] = privacy.record(claim.info)
        results.subjects[headline.subject] = privacy.data(describe_subject(subject, headline))
        pack = results.packs.setdefault(claim.pack.name, privacy.record(claim.pack.info))
        so_far = [result for result in results.headlines if result.pack == claim.pack.name]
        pack.summaries[headline.subject] = privacy.text(claim.pack.summarise(so_far))
    results.run = describe_run(subject.settings, *evaluations.period, partial=False)
    publish(results, folder)
    return folder / "index.html"
