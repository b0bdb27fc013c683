"""Stored states, and the arrays that are derived from them."""
