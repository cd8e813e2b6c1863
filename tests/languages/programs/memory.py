import sys


def down(depth):
    return down(depth - 1) + 1 if depth else 0


count, size, rounds, depth = map(int, sys.stdin.readline().split())
sys.setrecursionlimit(10**6)
live = [None] * count
for i in range(count + rounds):
    live[i % count] = bytearray(b"x") * size
print(len(live) + down(depth))
