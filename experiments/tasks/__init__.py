"""What each family of models gives the training loop."""
