"""The stages of one run: admission, an attempt in a box, and the status that results."""
