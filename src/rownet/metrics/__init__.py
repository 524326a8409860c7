"""Every metric, and the bootstrap that gives each an interval."""
