"""The ICPC and Kattis problem package: legacy, 2023-07-draft and 2025-09, with DOMjudge's keys."""
