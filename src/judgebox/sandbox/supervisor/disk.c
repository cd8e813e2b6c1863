/* How much a run has added to folders on the host, where no size caps it.
 *
 * Walking a large folder would hold up the wait loop. So that is done only once its file system
 * has grown by more than the run may write.
 */
#include "supervisor.h"

#include <sys/stat.h>
#include <time.h>

#define DEEPEST 256
#define SMALL 500                /* entries that are cheap to walk */
#define LEAST_SIZE 1024          /* what even an empty file counts for */
#define UNMEASURABLE (1LL << 47) /* over every limit */

typedef struct {
    int64_t since, entries_left;
    int64_t old, new; /* the size of what was made before the run started, and after */
} Walk;

static bool is_new(const struct statx *state, const Walk *walk) {
    struct statx_timestamp born =
        state->stx_mask & STATX_BTIME ? state->stx_btime : state->stx_ctime;
    return born.tv_sec * SECOND + born.tv_nsec >= walk->since;
}

static void add_folder(Walk *walk, int parent, const char *name, int depth, bool new) {
    DIR *folder = depth < DEEPEST ? open_folder(parent, name) : NULL;
    if (!folder) {
        if (new && (depth == DEEPEST || errno == EACCES))
            walk->new = UNMEASURABLE;
        return;
    }
    while (walk->new < UNMEASURABLE && (name = next_name(folder)) && --walk->entries_left > 0) {
        struct statx state;
        if (statx(dirfd(folder), name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
                  &state))
            continue;
        new = is_new(&state, walk);
        *(new ? &walk->new : &walk->old) += MOST((int64_t)state.stx_blocks * 512, LEAST_SIZE);
        if (S_ISDIR(state.stx_mode))
            add_folder(walk, dirfd(folder), name, depth + 1, new);
    }
    closedir(folder);
}

int64_t space_used(const struct statfs *space) {
    return (space->f_blocks - space->f_bfree) * space->f_bsize +
           (space->f_files - space->f_ffree) * LEAST_SIZE;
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
    struct timespec epoch;
    clock_gettime(CLOCK_REALTIME_COARSE, &epoch); /* the clock that stamps files */
    return (Disk){
        .since = epoch.tv_sec * SECOND + epoch.tv_nsec, .used = file_systems_used(plan), .old = -1};
}

bool disk_overfull(Disk *disk, const Message *plan) {
    int64_t backstop = number(plan, "disk_backstop"), used = file_systems_used(plan);
    disk->growth += MOST(used - disk->used, 0);
    disk->used = used;

    Walk walk = {.since = disk->since, .entries_left = disk->growth > backstop ? INT64_MAX : SMALL};
    EACH (path, plan, "host_folder")
        add_folder(&walk, AT_FDCWD, path, 0, false);
    if (walk.entries_left > 0 && disk->old < 0)
        disk->old = walk.old;
    return walk.new + (disk->old < 0 ? 0 : MOST(walk.old - disk->old, 0)) > backstop;
}
