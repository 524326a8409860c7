"""The rows of a run: as examples with frozen roles, split, and encoded."""
