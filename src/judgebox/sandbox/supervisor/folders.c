/* Folders on the host that a program has written to. Links in them are never followed. */
#include "supervisor.h"

#include <dirent.h>
#include <sys/stat.h>

#define DEEPEST 64
#define LEAST_SIZE 1024          /* what even an empty file counts for */
#define UNMEASURABLE (1LL << 47) /* over every limit */

static DIR *open_folder(int parent, const char *name) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        close_fd(&fd);
    return folder;
}

static const char *next_name(DIR *folder) {
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

/* Returns whether it got anywhere. Folders nested too deep are moved up to `top` for later. */
static bool empty_folder(DIR *folder, int top, int depth) {
    static unsigned moved;
    bool progress = false;
    int fd = dirfd(folder);
    for (const char *name; (name = next_name(folder));) {
        if (unlinkat(fd, name, 0) == 0) {
            progress = true;
            continue;
        }
        if (errno != EISDIR)
            continue;
        fchmodat(fd, name, 0700, 0); /* no link: the run is dead, and this was a folder */
        DIR *inner = depth < DEEPEST ? open_folder(fd, name) : NULL;
        if (inner) {
            progress |= empty_folder(inner, top, depth + 1);
            closedir(inner);
            progress |= unlinkat(fd, name, AT_REMOVEDIR) == 0;
        } else if (depth == DEEPEST) {
            char spare[32];
            snprintf(spare, sizeof spare, "moved-%u", moved++);
            progress |= renameat(fd, name, top, spare) == 0 || errno == ENOTEMPTY ||
                        errno == ENOTDIR || errno == EEXIST;
        }
    }
    return progress;
}

void remove_folder(const char *path) {
    DIR *folder = open_folder(AT_FDCWD, path);
    if (!folder)
        return;
    for (bool progress = true; progress; rewinddir(folder)) {
        progress = empty_folder(folder, dirfd(folder), 0);
        progress &= rmdir(path) < 0;
    }
    closedir(folder);
}

static int64_t changed_below(int parent, const char *name, int64_t epoch_time, int depth,
                             bool is_new) {
    if (depth > 4 * DEEPEST)
        return UNMEASURABLE;
    DIR *folder = open_folder(parent, name);
    if (!folder)
        return is_new && errno == EACCES ? UNMEASURABLE : 0;
    int64_t total = 0;
    while (total < INT64_MAX >> 8 && (name = next_name(folder))) {
        struct stat state;
        if (fstatat(dirfd(folder), name, &state, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        bool changed = state.st_ctim.tv_sec * SECOND + state.st_ctim.tv_nsec > epoch_time;
        if (changed)
            total += MOST(state.st_blocks * 512, LEAST_SIZE);
        if (S_ISDIR(state.st_mode))
            total += changed_below(dirfd(folder), name, epoch_time, depth + 1, changed);
    }
    closedir(folder);
    return total;
}

/* Returns the space taken by the files below `path` that have changed since `epoch_time`. */
int64_t written_since(const char *path, int64_t epoch_time) {
    return changed_below(AT_FDCWD, path, epoch_time, 0, false);
}
