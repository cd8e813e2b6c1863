"""Runs one command confined and measured. `runner.py` is the entry, and `job.py` its input.

execution/     the stages of one run        isolations/, seccomp/, filesystem/   what confines it
boxes/         the supervisor processes     limiters.py                          what limits it
supervisor/    their C code                 selection.py, diagnosis.py           what a host allows
"""
