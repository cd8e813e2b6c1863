/* How much a run has added to folders on the host, where no size caps it.
 *
 * Walking a large folder would hold up the wait loop. So that is done only once its file system
 * has grown by more than the run may write.
 */
#include "supervisor.h"

#define MAX_DEPTH 256
#define CLOCK_GRAIN (20 * MS)    /* by which a file's times may be early */
#define SMALL 500                /* entries that are cheap to walk */
#define MIN_FILE_SIZE 1024       /* what even an empty file counts for */
#define UNMEASURABLE (1LL << 47) /* over every limit */

typedef struct {
    int64_t since, entries_left;
    int64_t old, new; /* the size of what was made before the run started, and after */
} Walk;

static bool is_since(struct statx_timestamp time, int64_t since) {
    return time.tv_sec * SECOND + time.tv_nsec >= since;
}

/* A program must not hide what it writes by locking its owner out of a folder. */
static void unlock(int parent, const char *name, mode_t mode) {
    int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    fchmodat(proc, FORMAT("self/fd/%d", fd), (mode & 07777) | 0500, 0);
    close_fd(&fd);
}

static void add_entry(Walk *walk, int parent, const char *name, int depth) {
    struct statx state;
    if (statx(parent, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &state))
        return;
    bool new =
        is_since(state.stx_mask & STATX_BTIME ? state.stx_btime : state.stx_ctime, walk->since);
    *(new ? &walk->new : &walk->old) += MAX((int64_t)state.stx_blocks * 512, MIN_FILE_SIZE);
    if (!S_ISDIR(state.stx_mode))
        return;
    if (depth == MAX_DEPTH) {
        walk->new = new ? UNMEASURABLE : walk->new;
        return;
    }
    if (~state.stx_mode & 0500 && is_since(state.stx_ctime, walk->since - CLOCK_GRAIN))
        unlock(parent, name, state.stx_mode);
    DIR *folder = open_folder(parent, name);
    if (!folder)
        return;
    while (walk->new < UNMEASURABLE && (name = next_name(folder)) && --walk->entries_left > 0)
        add_entry(walk, dirfd(folder), name, depth + 1);
    closedir(folder);
}

int64_t space_used(const struct statfs *space) {
    return (space->f_blocks - space->f_bfree) * space->f_bsize +
           (space->f_files - space->f_ffree) * MIN_FILE_SIZE;
}

static int64_t file_systems_used(const Message *plan) {
    int64_t used = 0;
    struct statfs space;
    EACH (path, plan, "host_folder")
        if (statfs(path, &space) == 0)
            used += space_used(&space);
    return used;
}

Disk disk_at_start(const Message *plan) {
    Disk disk = {.since = read_clock(CLOCK_REALTIME), .used = file_systems_used(plan), .old = -1};
    disk_exceeded(&disk, plan); /* for the size of what is there */
    return disk;
}

bool disk_exceeded(Disk *disk, const Message *plan) {
    int64_t threshold = number(plan, "disk_threshold"), used = file_systems_used(plan);
    disk->growth += MAX(used - disk->used, 0);
    disk->used = used;

    Walk walk = {.since = disk->since,
                 .entries_left = disk->growth > threshold ? INT64_MAX : SMALL};
    EACH (path, plan, "host_folder")
        add_entry(&walk, AT_FDCWD, path, 0);
    if (walk.entries_left > 0 && disk->old < 0)
        disk->old = walk.old;
    return walk.new + (disk->old < 0 ? 0 : MAX(walk.old - disk->old, 0)) > threshold;
}
