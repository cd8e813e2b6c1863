"""The built-in comparison of an output with its answer."""
