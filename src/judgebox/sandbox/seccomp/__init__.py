"""The seccomp filter: its rules, the system call numbers, and a BPF assembler."""
