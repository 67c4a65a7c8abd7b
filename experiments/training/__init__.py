"""The one training loop. It knows tasks and phases, never a model."""
