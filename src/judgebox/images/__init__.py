"""Container images: writing and building them, judging through them, and unpacking them."""
