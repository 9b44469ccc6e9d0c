"""Test code that runs inside the guest, on the standard library alone."""
