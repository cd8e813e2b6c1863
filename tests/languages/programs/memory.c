#include <stdio.h>
#include <stdlib.h>
#include <string.h>

long down(long depth) {
    volatile long below = depth ? down(depth - 1) + 1 : 0;
    return below;
}

char **live;

int main(void) {
    long count, size, rounds, depth;
    if (scanf("%ld %ld %ld %ld", &count, &size, &rounds, &depth) != 4) return 1;
    live = (char **)calloc(count, sizeof *live);
    for (long i = 0; i < count + rounds; i++) {
        free(live[i % count]);
        live[i % count] = (char *)memset(malloc(size), 1, size);
    }
    printf("%ld\n", count + down(depth));
}
