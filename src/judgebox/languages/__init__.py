"""Languages as data, the toolchains that this host has for them, and submissions."""
