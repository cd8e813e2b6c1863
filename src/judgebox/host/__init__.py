"""What this machine has and allows: cgroups, memory, kernel features."""
