"""The engines, and the workers that run them."""
