"""The judging service: HTTP dialects make one kind of order, which workers judge."""
