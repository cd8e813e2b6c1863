"""What a run sees of the host, the files that it is given, and those that it leaves."""
