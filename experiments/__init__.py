"""Training, evaluation and the commands."""
