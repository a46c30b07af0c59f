"""From probabilities to decisions: which cases a model may decide alone, and what that costs."""
