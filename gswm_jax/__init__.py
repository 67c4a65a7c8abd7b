"""Object-centric generative models in JAX and Flax."""
