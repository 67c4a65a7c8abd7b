"""The models. None imports a sibling."""
