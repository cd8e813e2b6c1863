/* The sandbox's test programs: `probe NAME ARGUMENT...`. Each one is bounded. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)
#define IS(name) (!strcmp(argv[1], name))

static char buffer[64 * 1024];

static void spin(long ms) {
    struct timespec time;
    do {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    } while (time.tv_sec * 1000 + time.tv_nsec / 1000000 < ms);
}

static void touch(long size, int sharing) {
    volatile char *block = mmap(0, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        exit(9);
    for (long at = 0; at < size; at += 4096)
        block[at] = 1;
}

static int wait_for_all(void) {
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    return failed;
}

static void *spin_thread(void *ms) {
    spin((long)ms);
    return NULL;
}

static void *sleep_thread(void *unused) {
    sleep(20);
    return unused;
}

static long recurse(long depth) {
    volatile char frame[1024] = {1};
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

static long fill(const char *path, long size) {
    int fd = open(path, O_WRONLY | O_CREAT, 0644);
    long total = 0;
    for (long done; total < size && (done = write(fd, buffer, 4096)) > 0;)
        total += done;
    close(fd);
    return total;
}

int main(int argc, char **argv) {
    long a = argc > 2 ? atol(argv[2]) : 0, b = argc > 3 ? atol(argv[3]) : 0;
    pthread_t threads[600];
    if (IS("exit")) {
        return a;
    } else if (IS("raise")) {
        raise(a);
    } else if (IS("spin")) { /* for a ms */
        spin(a);
    } else if (IS("spin-threads")) { /* b threads for a ms each */
        for (int i = 0; i < b; i++)
            pthread_create(&threads[i], NULL, spin_thread, (void *)a);
        for (int i = 0; i < b; i++)
            pthread_join(threads[i], NULL);
    } else if (IS("spin-unreaped")) { /* b children for a ms each, one after another */
        signal(SIGCHLD, SIG_IGN);
        for (int i = 0; i < b; i++, wait(NULL))
            if (!fork())
                return spin(a), 0;
    } else if (IS("touch")) { /* a MiB, then exit with b */
        touch(a * MIB, MAP_PRIVATE);
        return b;
    } else if (IS("touch-shared")) {
        touch(a * MIB, MAP_SHARED);
        usleep(200000);
    } else if (IS("touch-split") || IS("touch-then-fork")) { /* a MiB, b children */
        if (IS("touch-then-fork"))
            touch(a * MIB, MAP_PRIVATE);
        for (int i = 0; i < b; i++)
            if (!fork()) {
                if (IS("touch-split"))
                    touch(a * MIB / b, MAP_PRIVATE);
                return usleep(IS("touch-split") ? 1500000 : 200000);
            }
        return wait_for_all();
    } else if (IS("reserve")) { /* a MiB, of which one page is used */
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        *(volatile char *)mmap(0, a * MIB, PROT_READ | PROT_WRITE, flags, -1, 0) = 1;
    } else if (IS("recurse")) { /* a KiB deep */
        return recurse(a) != a;
    } else if (IS("read") || IS("map")) { /* a file; print its size and exit with b */
        int fd = open(argv[2], O_RDONLY);
        long total = 0, size = lseek(fd, 0, SEEK_END);
        volatile char *bytes = IS("map") ? mmap(0, size, PROT_READ, MAP_SHARED, fd, 0) : NULL;
        for (long done; !bytes && (done = pread(fd, buffer, sizeof buffer, total)) > 0;)
            total += done;
        for (; bytes && total < size; total += 4096)
            (void)bytes[total];
        printf("%ld\n", total);
        return b;
    } else if (IS("print")) { /* a bytes, b at a time, to the descriptor in argv[4] */
        char *bytes = calloc(b, 1);
        for (; a > 0; a -= b)
            if (write(atoi(argv[4]), bytes, a < b ? a : b) < 0)
                return 1;
    } else if (IS("fill")) { /* each further file with up to a MiB; print the total */
        for (int i = (b = 0, 3); i < argc; i++)
            b += fill(argv[i], a * MIB);
        printf("%ld\n", b);
        fflush(stdout);
        usleep(150000);
    } else if (IS("tasks")) { /* start up to a, as threads if b; print how many there are */
        int count = 1;
        for (pid_t child; count < a; count++)
            if (b ? pthread_create(&threads[count], NULL, sleep_thread, NULL) : (child = fork()) < 0)
                break;
            else if (!b && !child)
                return sleep(20);
        usleep(150000);
        printf("%d\n", count);
    } else if (IS("cores")) { /* try to use every core; print how many that gives */
        cpu_set_t cores;
        memset(&cores, 0xff, sizeof cores);
        sched_setaffinity(0, sizeof cores, &cores);
        sched_getaffinity(0, sizeof cores, &cores);
        printf("%d\n", CPU_COUNT(&cores));
    } else if (IS("daemon")) { /* leave a child behind, out of the session; then sleep a ms */
        if (!fork()) {
            setsid();
            if (!fork())
                sleep(30);
            return 0;
        }
        wait(NULL);
        usleep(a * 1000);
    } else if (IS("call")) { /* a system call; print its errno */
        long x[6] = {0};
        for (int i = 3; i < argc; i++)
            x[i - 3] = strtol(argv[i], NULL, 0);
        pid_t self = getpid();
        long result = syscall(a, x[0], x[1], x[2], x[3], x[4], x[5]);
        if (getpid() == self)
            printf("%d\n", result < 0 ? errno : 0);
#ifdef __x86_64__
    } else if (IS("call-i386")) {
        long result = 20; /* getpid */
        __asm__ volatile("int $0x80" : "+a"(result));
#endif
    } else {
        return 99;
    }
    return 0;
}
