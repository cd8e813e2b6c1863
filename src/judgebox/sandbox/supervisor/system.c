/* Small helpers over system calls. */
#include "supervisor.h"

#include <stdarg.h>
#include <sys/fsuid.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

int failure_channel = -1;
void (*on_failure)(void);

/* Reports what could not be done, with errno, and exits. */
void fail(const char *format, ...) {
    int error = errno;
    char what[4608];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    void (*undo)(void) = on_failure;
    on_failure = NULL;
    if (undo)
        undo();

    char packet[sizeof what + 32]; /* in message.c's format, which depends on this file */
    int size = snprintf(packet, sizeof packet, "error=%s%cerrno=%d", what, '\0', error) + 1;
    if (send(failure_channel, packet, size, MSG_NOSIGNAL) < 0)
        dprintf(STDERR_FILENO, "judgebox-supervisor: %s: %s\n", what, strerror(error));
    _exit(125);
}

/* Use it through FORMAT(), which gives it a buffer. */
char *format_into(char *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, FORMAT_SIZE, format, arguments);
    va_end(arguments);
    return text;
}

/* Returns a clock's time, or -1. */
int64_t read_clock(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns `array`, which holds `count` items, with room for one more. */
void *grow_array(void *array, size_t count, size_t size) {
    if (count % 64 == 0 && !(array = realloc(array, (count + 64) * size)))
        fail("allocate memory");
    return array;
}

/* Returns a kernel file's text from its start, or "". The next call overwrites it. */
const char *read_text(int fd) {
    static char text[16 * 1024];
    ssize_t size = fd < 0 ? 0 : pread(fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    return text;
}

const char *read_file(int folder, const char *name) {
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    const char *text = read_text(fd);
    close_fd(&fd);
    return text;
}

/* Opens a kernel file that may be too long for read_file(). Returns NULL with errno. */
FILE *open_stream(int folder, const char *name) {
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream)
        close_fd(&fd);
    return stream;
}

int write_file(int folder, const char *name, const char *text) {
    int fd = openat(folder, name, O_WRONLY | O_CLOEXEC);
    ssize_t written = fd < 0 ? -1 : write(fd, text, strlen(text));
    close_fd(&fd);
    return written < 0 ? -1 : 0;
}

/* Returns the number on the line that starts with `label`, or 0. */
int64_t number_after(const char *text, const char *label) {
    for (const char *at = text; (at = strstr(at, label)); at++)
        if (at == text || at[-1] == '\n')
            return atoll(at + strlen(label));
    return 0;
}

/* Closes `*fd` if it is open, and leaves errno alone. */
void close_fd(int *fd) {
    int error = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = error;
}

static void close_between(unsigned first, unsigned last) {
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        fail("list the open descriptors");
    for (struct dirent *entry; (entry = readdir(listing));) {
        unsigned fd = atoi(entry->d_name);
        if (fd >= first && fd <= last && (int)fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

/* Closes every descriptor above stderr that is not in `keep`. */
void close_all_but(const int *keep, size_t count) {
    for (unsigned first = STDERR_FILENO + 1;;) {
        unsigned next = ~0U;
        for (size_t i = 0; i < count; i++)
            if (keep[i] >= (int)first)
                next = MIN(next, (unsigned)keep[i]);
        close_between(first, next - 1);
        if (next == ~0U)
            return;
        first = next + 1;
    }
}

/* Returns one end of a new channel for messages, and stores the other in `*near`. */
int open_channel(int *near) {
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), "make a socket");
    *near = pair[0];
    return pair[1];
}

/* fork() with namespace flags. */
pid_t fork_with(unsigned long flags) {
    return syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);
}

/* Sets up the user namespace of `child`. A namespace with one user cannot set groups. */
void map_ids(pid_t child, const char *uid_map, const char *gid_map) {
    int folder = open(FORMAT("/proc/%d", child), O_PATH | O_CLOEXEC);
    if (!strchr(gid_map, '\n'))
        write_file(folder, "setgroups", "deny");
    CHECK(write_file(folder, "uid_map", uid_map), "map users in a new user namespace");
    CHECK(write_file(folder, "gid_map", gid_map), "map groups in a new user namespace");
    close_fd(&folder);
}

/* Makes root access files as a run's user, whose group has the same id. 0 switches back. */
void set_fs_user(uid_t user) {
    setfsgid(user ? user : getegid());
    setfsuid(user ? user : geteuid());
}
