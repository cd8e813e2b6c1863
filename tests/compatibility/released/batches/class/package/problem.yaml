problem_format_version: 2025-09
type: scoring
name: Twice
limits: {time_limit: 2, memory: 128}
