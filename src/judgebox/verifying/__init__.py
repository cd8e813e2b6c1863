"""Judging a jury's own submissions, and holding them to what the jury expects."""
