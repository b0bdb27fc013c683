"""Sixty planted items on a circle. tools/calibrate_study.py tries the other shapes and sizes."""

from refute.harness import ItemWorld, study_scenarios

SCENARIOS = study_scenarios(ItemWorld())
