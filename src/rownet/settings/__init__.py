"""The options that users give, and the presets and recipe that fill in the rest."""
