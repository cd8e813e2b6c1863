"""Run untrusted code under exact limits, and judge it."""
