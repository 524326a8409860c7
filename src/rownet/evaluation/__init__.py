"""Held-out scores beside baselines, as plain data."""
