"""The part of a budget that runs in the tool's own process."""
