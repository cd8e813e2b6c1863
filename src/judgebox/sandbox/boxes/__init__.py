"""Supervisor processes as Python sees them: one box, its messages, and the pool of boxes."""
