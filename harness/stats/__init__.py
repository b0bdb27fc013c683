"""Intervals, the rules that judge them, and the correction for picking a layer."""
