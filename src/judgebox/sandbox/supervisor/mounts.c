/* Builds a box's root, and a run's own mounts in it, from the steps that the caller lists. */
#include "supervisor.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

/* The newer mount calls, which older C libraries do not name. */
enum { CALL_OPEN_TREE = 428, CALL_MOVE_MOUNT = 429, CALL_MOUNT_SETATTR = 442 };
enum { READ_ONLY = 1, NO_SUID = 2, NO_DEVICES = 4, ID_MAPPED = 0x100000 };
enum { CLONE_TREE = 1, FROM_DESCRIPTOR = 4, RECURSIVE = 0x8000 };

typedef struct {
    uint64_t set, clear, propagation, user_namespace;
} Attributes;

static int set_attributes(int fd, const char *path, Attributes attributes) {
    return syscall(CALL_MOUNT_SETATTR, fd, path, AT_EMPTY_PATH | RECURSIVE, &attributes,
                   sizeof attributes);
}

static int new_user_namespace(const char *uid_map, const char *gid_map) {
    pid_t holder = fork_with(CLONE_NEWUSER);
    if (holder < 0)
        return -1;
    while (!holder)
        pause();
    map_ids(holder, uid_map, gid_map);
    int fd = open(FORMAT("/proc/%d/ns/user", holder), O_RDONLY | O_CLOEXEC);
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    return fd;
}

/* Binds `source` so that its owner's files are the run's, and the run's files are the owner's. */
static bool bind_mapped(int source, const char *target, int flags, const char *uid_map,
                        const char *gid_map) {
    int users = new_user_namespace(uid_map, gid_map);
    int tree =
        syscall(CALL_OPEN_TREE, source, "", CLONE_TREE | O_CLOEXEC | AT_EMPTY_PATH | RECURSIVE);
    bool bound = users >= 0 && tree >= 0 &&
                 set_attributes(tree, "", (Attributes){flags | ID_MAPPED, 0, 0, users}) == 0 &&
                 syscall(CALL_MOVE_MOUNT, tree, "", AT_FDCWD, target, FROM_DESCRIPTOR) == 0;
    close_fd(&users);
    close_fd(&tree);
    return bound;
}

static void bind_plain(int source, const char *target, int flags) {
    const char *path = FORMAT("/proc/self/fd/%d", source);
    CHECK(mount(path, target, NULL, MS_BIND | MS_REC, NULL), "bind %s", target + 1);
    if (set_attributes(AT_FDCWD, target, (Attributes){.set = flags}) == 0)
        return;
    /* Before Linux 5.12 flags are set one mount at a time, so bind that one alone. A remount
     * must repeat the flags that a user namespace has locked. */
    struct statvfs state;
    CHECK(umount2(target, MNT_DETACH), "unbind %s", target + 1);
    CHECK(mount(path, target, NULL, MS_BIND, NULL), "bind %s without its submounts", target + 1);
    CHECK(statvfs(target, &state), "read the flags of %s", target + 1);
    flags |= state.f_flag & (ST_RDONLY | ST_NODEV | ST_NOEXEC);
    CHECK(mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | flags, NULL), "protect %s", target + 1);
}

/* Opens a bind's source, which must still be the file that the caller looked at. */
static int open_source(const char *step) {
    const char *path = argument(step, 1);
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat state;
    CHECK(fd < 0 ? fd : fstat(fd, &state), "open %s", path);
    if (state.st_ino != strtoull(argument(step, 2), NULL, 10)) {
        errno = ESTALE;
        fail("open %s", path);
    }
    return fd;
}

static void run_step(const char *step) {
    const char *target = argument(step, 1);
    int result = -1;
    errno = EINVAL;
    if (!strcmp(step, "folder")) {
        mode_t mode = atoi(argument(step, 2));
        result = mkdir(target, mode);
        if (result == 0 && mode & 022)
            result = chmod(target, mode);
    } else if (!strcmp(step, "file")) {
        const char *text = argument(step, 2);
        int fd = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        result = fd < 0 ? fd : write(fd, text, strlen(text));
        close_fd(&fd);
    } else if (!strcmp(step, "link")) {
        result = symlink(argument(step, 2), target);
    } else if (!strcmp(step, "mount")) {
        const char *source = argument(step, 2);
        result = mount(source, target, source, atol(argument(step, 3)), argument(step, 4));
    }
    CHECK(result, "make the sandbox's %s %s", step, target);
}

/* The new root is built on /tmp, as the working folder; the steps' targets start with ".". */
void build_root(const Message *box, Message *reply) {
    CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make mounts private");
    CHECK(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL), "mount /proc");

    int *sources = NULL;
    size_t count = 0, used = 0;
    EACH (step, box, "step")
        if (!strcmp(step, "bind")) {
            sources = grow_array(sources, count, sizeof *sources);
            sources[count++] = open_source(step);
        }

    /* Unbindable, or a bind of the host's /tmp would bring the new root along. */
    CHECK(mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount a new root");
    CHECK(mount(NULL, "/tmp", NULL, MS_UNBINDABLE, NULL), "mount a new root");
    CHECK(chdir("/tmp"), "enter the new root");
    EACH (step, box, "step") {
        if (strcmp(step, "bind")) {
            run_step(step);
            continue;
        }
        const char *target = argument(step, 3), *uid_map = argument(step, 5);
        int source = sources[used++], flags = atoi(argument(step, 4));
        if (!*uid_map || !bind_mapped(source, target, flags, uid_map, argument(step, 6))) {
            bind_plain(source, target, flags);
            if (*uid_map && !(flags & READ_ONLY))
                put(reply, argument(step, 2), "unmapped"); /* named by its inode */
        }
        close(source);
    }
    free(sources);

    CHECK(mount(NULL, ".", NULL, MS_PRIVATE, NULL), "make the new root private");
    CHECK(syscall(SYS_pivot_root, ".", "."), "switch to the new root");
    CHECK(umount2(".", MNT_DETACH), "detach the host's root");
    CHECK(chdir("/"), "enter the new root");
    CHECK(mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL),
          "make the root read-only");
    const char *name = field(box, "hostname");
    CHECK(sethostname(name, strlen(name)), "set the host name");
}

void run_steps(const Message *plan) {
    set_fs_user(number(plan, "owner"));
    EACH (step, plan, "step")
        run_step(step);
    set_fs_user(0);
}
