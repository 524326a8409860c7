"""Settings and presets, splits, losses, optimisers, the loop, ensembles, calibration."""
