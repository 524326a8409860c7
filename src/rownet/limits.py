"""Sizes past which rownet refuses at once. Each is well above real use."""

MAX_COLUMNS = 20_000
MAX_CLASSES = 2_000
MAX_CELL_LENGTH = 100_000
