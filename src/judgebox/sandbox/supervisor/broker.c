/* Handles seccomp notifications: the calls that neither Landlock nor a filter can check.
 *
 * The program can change its memory while we look. So a call with a path either continues to
 * Landlock's own check, or is carried out here, on our copy of the path:
 *
 *   - signals, limits and scheduling continue if their target is one of the run's processes;
 *   - a change of group or session continues, and so cannot happen while init is killing groups;
 *   - modes and times are set here, on files in the folders that the run may write;
 *   - /dev/shm/NAME is served from a folder of the run's own, for semaphores and shared memory;
 *   - a Unix socket is bound or connected here, if its path is in the run's own folder.
 */
#include "supervisor.h"

#include <limits.h>
#include <sys/ioctl.h>

/* linux/seccomp.h, which older systems have without these. */
typedef struct {
    uint64_t id;
    uint32_t thread, flags;
    int32_t number;
    uint32_t architecture;
    uint64_t address, arguments[6];
} Request;

typedef struct {
    uint64_t id;
    int64_t value;
    int32_t error;
    uint32_t flags;
} Response;

typedef struct {
    uint64_t id;
    uint32_t flags, fd, new_fd, new_flags;
} AddFd;

#define RECEIVE _IOWR('!', 0, Request)
#define SEND _IOWR('!', 1, Response)
#define IS_WAITING _IOR('!', 2, uint64_t)
#define ADD_FD _IOW('!', 3, AddFd)

#define CONTINUE (-2) /* any other result is that of a system call, with errno */
#define SHARED_MEMORY "/dev/shm/"
#define SELF "/proc/self/"

static long refuse(int error) {
    errno = error;
    return -1;
}

/* Copies up to `size` of the caller's bytes, and returns how many there were. */
static size_t copy_in(const Broker *broker, const Request *call, uint64_t from, void *to,
                      size_t size) {
    int memory = openat(proc, FORMAT("%u/mem", call->thread), O_RDONLY | O_CLOEXEC);
    bool same_thread = ioctl(broker->listener, IS_WAITING, &call->id) == 0;
    ssize_t count = memory >= 0 && same_thread ? pread(memory, to, size, from) : 0;
    close_fd(&memory);
    return MAX(count, 0);
}

static bool copy_path(const Broker *broker, const Request *call, uint64_t from,
                      char path[PATH_MAX]) {
    return memchr(path, '\0', copy_in(broker, call, from, path, PATH_MAX));
}

/* A negative target is a group, which is the run's if its leader is. */
static long allow_if_in_run(pid_t target) {
    int64_t process = llabs(target);
    do
        process = number_after(read_file(proc, FORMAT("%lld/status", (long long)process)), "PPid:");
    while (process > 1 && process != getpid());
    return process == getpid() ? CONTINUE : refuse(ESRCH);
}

/* Opens what the caller means by a folder and a path. With no path, that is the folder itself. */
static int open_path(const Request *call, int folder, const char *path, int flags) {
    char name[PATH_MAX + 64];
    const char *slash = *path ? "/" : "";
    if (!strncmp(path, SELF, strlen(SELF)))
        snprintf(name, sizeof name, "%u/%s", call->thread, path + strlen(SELF));
    else if (*path == '/')
        snprintf(name, sizeof name, "%s", path);
    else if (folder == AT_FDCWD)
        snprintf(name, sizeof name, "%u/cwd%s%s", call->thread, slash, path);
    else
        snprintf(name, sizeof name, "%u/fd/%d%s%s", call->thread, folder, slash, path);
    bool follow = !*path || !(flags & AT_SYMLINK_NOFOLLOW);
    return openat(proc, name, O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));
}

static int open_target(const Broker *broker, const Request *call, int folder, uint64_t address,
                       int flags) {
    char path[PATH_MAX] = "";
    if (address && !copy_path(broker, call, address, path))
        return refuse(EPERM);
    return open_path(call, folder, path, flags);
}

/* Tells whether a file is inside one of the folders that the plan lists under `key`. */
static bool is_inside(const Broker *broker, const char *key, int file) {
    char real[PATH_MAX + 1] = "";
    if (readlinkat(proc, FORMAT("self/fd/%d", file), real, PATH_MAX) < 0)
        return false;
    EACH (folder, broker->plan, key) {
        size_t length = strlen(folder);
        if (!strncmp(real, folder, length) && (!real[length] || real[length] == '/'))
            return true;
    }
    return false;
}

/* Sets the mode, or for utimensat the times, that `value` gives. */
static long change(const Broker *broker, const Request *call, int target, uint64_t value) {
    if (target < 0)
        return -1;
    const char *link = FORMAT("self/fd/%d", target);
    struct timespec times[2];
    long result;
    if (!is_inside(broker, "host_folder", target))
        result = refuse(EPERM);
    else if (call->number != SYS_utimensat)
        result = fchmodat(proc, link, value & 01777, 0);
    else if (value && copy_in(broker, call, value, times, sizeof times) != sizeof times)
        result = refuse(EFAULT);
    else
        result = utimensat(proc, link, value ? times : NULL, 0);
    close_fd(&target);
    return result;
}

/* Returns NAME if the path at `address` is /dev/shm/NAME. */
static const char *shared_name(const Broker *broker, const Request *call, uint64_t address,
                               char path[PATH_MAX]) {
    const char *name = path + strlen(SHARED_MEMORY);
    bool shared = copy_path(broker, call, address, path) &&
                  !strncmp(path, SHARED_MEMORY, strlen(SHARED_MEMORY));
    return shared && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..") ? name : NULL;
}

static long open_shared(const Broker *broker, const Request *call, uint64_t address, int flags) {
    char path[PATH_MAX];
    const char *name = shared_name(broker, call, address, path);
    if (!name)
        return CONTINUE;
    int kept = flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC);
    int fd = openat(broker->shared_memory, name, kept | O_NOFOLLOW | O_CLOEXEC, 0600);
    AddFd add = {.id = call->id, .fd = fd, .new_flags = flags & O_CLOEXEC};
    long given = fd < 0 ? -1 : ioctl(broker->listener, ADD_FD, &add);
    close_fd(&fd);
    return given;
}

static long link_shared(const Broker *broker, const Request *call, uint64_t old, uint64_t new) {
    char paths[2][PATH_MAX];
    const char *from = shared_name(broker, call, old, paths[0]);
    const char *to = shared_name(broker, call, new, paths[1]);
    return from && to ? linkat(broker->shared_memory, from, broker->shared_memory, to, 0)
                      : CONTINUE;
}

static long unlink_shared(const Broker *broker, const Request *call, uint64_t address) {
    char path[PATH_MAX];
    const char *name = shared_name(broker, call, address, path);
    return name ? unlinkat(broker->shared_memory, name, 0) : CONTINUE;
}

static int socket_for(const Broker *broker, const Request *call,
                      const struct sockaddr_un *address) {
    bool binds = call->number == SYS_bind;
    int place = open_path(call, AT_FDCWD, binds ? "" : address->sun_path, 0), fd;
    if (place < 0)
        return -1;
    if (binds)
        fd = bound_socket(broker->plan, place, address);
    else
        fd = is_inside(broker, "folder", place) ? connected_socket(place) : refuse(EACCES);
    close_fd(&place);
    return fd;
}

/* Carries out bind or connect on a socket of ours, which then takes the place of the caller's. */
static long attach_socket(const Broker *broker, const Request *call) {
    enum { IN_PLACE = 1 };
    struct sockaddr_un address = {0};
    int theirs = call->arguments[0];
    size_t size = MIN((uint32_t)call->arguments[2], sizeof address - 1);
    copy_in(broker, call, call->arguments[1], &address, size);
    const char *flags =
        strstr(read_file(proc, FORMAT("%u/fdinfo/%d", call->thread, theirs)), "flags:");
    if (!flags || address.sun_family != AF_UNIX || !*address.sun_path)
        return refuse(EACCES);
    int kept = strtol(flags + strlen("flags:"), NULL, 8);

    int ours = socket_for(broker, call, &address);
    AddFd add = {call->id, IN_PLACE, ours, theirs, kept & O_CLOEXEC};
    bool given = ours >= 0 && fcntl(ours, F_SETFL, kept & O_NONBLOCK) == 0 &&
                 ioctl(broker->listener, ADD_FD, &add) >= 0;
    close_fd(&ours);
    return given ? 0 : -1;
}

static long decide(const Broker *broker, const Request *call) {
    const uint64_t *a = call->arguments;
    switch (call->number) {
#ifdef SYS_open
    case SYS_open:
        return open_shared(broker, call, a[0], a[1]);
    case SYS_link:
        return link_shared(broker, call, a[0], a[1]);
    case SYS_unlink:
        return unlink_shared(broker, call, a[0]);
    case SYS_chmod:
        return change(broker, call, open_target(broker, call, AT_FDCWD, a[0], 0), a[1]);
#endif
    case SYS_openat:
        return open_shared(broker, call, a[1], a[2]);
    case SYS_linkat:
        return link_shared(broker, call, a[1], a[3]);
    case SYS_unlinkat:
        return unlink_shared(broker, call, a[1]);
    case SYS_fchmod:
        return change(broker, call, open_target(broker, call, a[0], 0, 0), a[1]);
    case SYS_fchmodat:
        return change(broker, call, open_target(broker, call, a[0], a[1], 0), a[2]);
    case SYS_utimensat:
        return change(broker, call, open_target(broker, call, a[0], a[1], a[3]), a[2]);
    case SYS_bind:
    case SYS_connect:
        return attach_socket(broker, call);
    case SYS_setsid:
    case SYS_setpgid:
        return CONTINUE;
    case SYS_setpriority:
        return allow_if_in_run(a[1]);
    default:
        return allow_if_in_run(a[0]);
    }
}

/* With no `channel`, returns a broker that has nothing to listen to. */
Broker broker_open(const Message *plan, int channel) {
    static Message message;
    if (channel < 0 || !receive_message(channel, &message))
        return (Broker){.listener = -1};
    set_fs_user(number(plan, "uid"));
    int folder = open(field(plan, "shared_memory"), O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (Broker){plan, fd_named(&message, "listener"), folder};
}

void broker_answer(const Broker *broker) {
    Request call = {0};
    if (ioctl(broker->listener, RECEIVE, &call) < 0)
        return; /* its caller was interrupted or killed */
    long result = decide(broker, &call);
    Response answer = {call.id, MAX(result, 0), result == -1 ? -errno : 0, result == CONTINUE};
    ioctl(broker->listener, SEND, &answer);
}
