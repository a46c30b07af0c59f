"""The monitor: signals, sequential tests, the ledger, and alerts that open and clear."""
