def pairs(n):
    return n - 1 + pairs(n - 1) if n else 0


print(pairs(int(input())))
