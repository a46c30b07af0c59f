"""MLflow as the only durable store. `tracking` alone talks to it; the other modules say what is kept there."""

from timecut.runtime.environment import keep_private

keep_private()
