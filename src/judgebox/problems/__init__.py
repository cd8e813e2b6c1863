"""What a problem is, and the readers of package formats and data sets that yield one."""
