from pathlib import Path

from refute.harness import read_items, read_templates, study_claims

HERE = Path(__file__).parent
months = read_items(HERE / "months.csv", "circle:number:12", labels="season")
prompts = read_templates(HERE / "months.txt")

test_decodable, test_shape, test_used = study_claims(months, prompts, name="months")
