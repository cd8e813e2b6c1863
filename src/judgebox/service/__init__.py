"""The judging service: `http` turns requests into jobs, `storage` keeps them, `workers` judge."""
