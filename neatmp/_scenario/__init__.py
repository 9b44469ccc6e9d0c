"""Scenario files, and the setups drawn from them."""
