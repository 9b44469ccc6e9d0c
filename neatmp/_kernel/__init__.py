"""Building the ProgMP kernel, and running commands inside it."""
