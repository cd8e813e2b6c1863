#include <cstdio>
#include <vector>

long down(long depth) {
    volatile long below = depth ? down(depth - 1) + 1 : 0;
    return below;
}

int main() {
    long count, size, rounds, depth;
    if (scanf("%ld %ld %ld %ld", &count, &size, &rounds, &depth) != 4) return 1;
    std::vector<std::vector<char>> live(count);
    for (long i = 0; i < count + rounds; i++) live[i % count] = std::vector<char>(size, 1);
    printf("%ld\n", live.size() + down(depth));
}
