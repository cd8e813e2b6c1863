/* Behaves as the first word of its input says, so that one compile serves many tests. */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MB (1L << 20)
#define ON(name) if (!strcmp(word, name))

static char array[640 * MB];

static void touch(volatile char *start, long size) {
    for (long at = 0; at < size; at += 4096) start[at] = 1;
}

static void spin(long milliseconds) {
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        for (volatile int i = 0; i < 100000; i++) {}
}

static void *nothing(void *argument) { return argument; }

static void leave(int signal) { _exit(signal == SIGALRM ? 0 : 1); }

int main(void) {
    char word[32];
    long n = 0;
    if (scanf("%31s %ld", word, &n) < 1) return 99;
    signal(SIGALRM, leave);
    alarm(60); /* Nothing here lasts, whatever becomes of the sandbox. */

    ON("block") touch(malloc(n * MB), n * MB);
    ON("static") touch(array, n * MB);
    ON("list") for (long i = 0; i < n * 16; i++) touch(malloc(MB / 16), MB / 16);
    ON("children") {
        for (int i = 0; i < 8; i++)
            if (!fork()) touch(malloc(n / 8 * MB), n / 8 * MB), sleep(20), _exit(0);
        sleep(20);
    }
    ON("reserve") {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        touch(mmap(0, n * MB, PROT_READ | PROT_WRITE, flags, -1, 0), 1);
    }
    ON("stream") while (read(0, array, 65536) > 0) {}
    ON("spin") spin(n);
    ON("orphans") {
        signal(SIGCHLD, SIG_IGN);
        for (int i = 0; i < n; i++) {
            int done[2];
            assert(!pipe(done));
            if (!fork()) spin(100), _exit(0);
            close(done[1]);
            assert(!read(done[0], word, 1));
        }
    }
    ON("sleep") sleep(n);
    ON("deadlock") pause();
    ON("outlive") if (!fork()) sleep(n), puts("late"), exit(0);
    ON("litter") {
        for (int i = 0; i < n; i++) sprintf(array, "%d", i), close(creat(array, 0600));
        touch(array, 64 * MB);
        for (int i = 0; i < 30; i++)
            if (!fork()) sleep(20), _exit(0);
    }
    ON("thread") {
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, n * MB);
        assert(!pthread_create(&thread, &attributes, nothing, 0) && !pthread_join(thread, 0));
    }
    ON("mmap") {
        struct stat status;
        assert(!fstat(0, &status));
        assert(!memcmp(mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, 0, 0), "mmap", 4));
    }
    ON("reopen") assert(fgetc(fopen("/dev/stdin", "r")) == 'r');
    ON("debug") for (int i = 0; i < n; i++) fputs("debugging\n", stderr);
    ON("burst") return write(1, memset(array, 'x', n), n) < 0;
    ON("drip") {
        while (n--) assert(write(1, "x", 1) == 1);
        return 0;
    }
    ON("binary") return !fwrite("4\0\xff\x1b[2J\n", 8, 1, stdout);

    puts("42");
    fflush(stdout);
    ON("exit") return n;
    ON("stream") return n;
    ON("raise") raise(n);
    ON("group") kill(0, SIGKILL);
    ON("assert") assert(n == 1);
}
