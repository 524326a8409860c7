"""Fit the encoders of text columns, which learn from the target."""

from rownet.ensemble.text.fitting import WithText, with_text

__all__ = ["WithText", "with_text"]
