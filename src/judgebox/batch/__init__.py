"""Judging many samples from files, into a file from which an interrupted batch can resume."""
