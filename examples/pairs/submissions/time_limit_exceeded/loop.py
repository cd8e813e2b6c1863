total = 0
for earlier in range(int(input())):
    total += earlier
print(total)
