"""Models that are fitted before the cut and then frozen."""
