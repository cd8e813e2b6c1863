"""Compiling a submission, running it on a problem's tests, and giving the verdict."""
