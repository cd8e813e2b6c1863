"""Judging submissions on a problem: `JudgeOptions` says how, and `ProblemJudge` does it."""
