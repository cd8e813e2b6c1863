/* Folders on the host that a program has written to. Links in them are never followed. */
#include "supervisor.h"

#define MAX_DEPTH 64

DIR *open_folder(int parent, const char *name) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        close_fd(&fd);
    return folder;
}

const char *next_name(DIR *folder) {
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

/* Returns whether it made progress. Folders nested too deep are moved up to `top` for later. */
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
        DIR *inner = depth < MAX_DEPTH ? open_folder(fd, name) : NULL;
        if (inner) {
            progress |= empty_folder(inner, top, depth + 1);
            closedir(inner);
            progress |= unlinkat(fd, name, AT_REMOVEDIR) == 0;
        } else if (depth == MAX_DEPTH) {
            const char *spare = FORMAT("moved-%u", moved++);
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
