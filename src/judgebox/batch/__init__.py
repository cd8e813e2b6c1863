"""Judging many samples from files, into a file that a later start can go on with."""
