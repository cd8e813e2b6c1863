/* A run's resident memory, where there is no cgroup to ask.
 *
 * It is the run's anonymous pages, page tables and files. Pages of mapped files and of stdin are
 * not the run's own. /proc/PID/status gives a quick sum, which is exact for one process without
 * shared memory and too high otherwise; smaps then counts each shared page once, at a cost.
 */
#include "supervisor.h"

#include <linux/kcmp.h>

#define CONFIRM_SHARE 100 /* below the limit, smaps may take one part in this many of the time */

typedef struct {
    Thread thread;
    int64_t size, anonymous, file, shared, tables;
} Usage;

static Usage usage_of(Thread thread) {
    const char *status = read_file(proc, "%d/task/%d/status", thread.process, thread.id);
    return (Usage){
        .thread = thread,
        .size = 1024 * number_after(status, "VmSize:"),
        .anonymous = 1024 * (number_after(status, "RssAnon:") + number_after(status, "VmSwap:")),
        .file = 1024 * number_after(status, "RssFile:"),
        .shared = 1024 * number_after(status, "RssShmem:"),
        .tables = 1024 * number_after(status, "VmPTE:"),
    };
}

/* After vfork a child has its parent's very address space. Where kcmp is refused, equal figures
 * tell: a forked child starts without its parent's file pages. */
static bool borrows_memory(const Usage *child, const Usage *others, size_t count) {
    for (const Usage *parent = others; parent < others + count; parent++) {
        if (parent->thread.process != child->thread.parent)
            continue;
        long order = syscall(SYS_kcmp, parent->thread.id, child->thread.id, KCMP_VM, 0, 0);
        return order >= 0 ? order == 0 : parent->size == child->size && parent->file == child->file;
    }
    return false;
}

/* Returns a process's share of the pages that are the run's own. It runs on while we read, so a
 * mapping that grows or moves can be listed again, and must not count again. */
static int64_t share_of(const Usage *usage) {
    int64_t most = usage->anonymous + usage->shared + usage->tables;
    char name[64];
    snprintf(name, sizeof name, "%d/task/%d/smaps", usage->thread.process, usage->thread.id);
    int fd = openat(proc, name, O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps) {
        close_fd(&fd);
        return errno == EACCES ? most : 0;
    }
    char *line = NULL;
    size_t room = 0;
    long long total = 0, share = 0, amount;
    unsigned long long start, end, reached = 0;
    bool shared_anonymous = false, repeated = false;
    while (getline(&line, &room, maps) > 0) {
        if ((line[0] < 'A' || line[0] > 'Z') && sscanf(line, "%llx-%llx", &start, &end) == 2) {
            repeated = start < reached;
            reached = MOST(reached, end);
            shared_anonymous =
                strstr(line, " /dev/zero (deleted)") || strstr(line, " [anon_shmem:");
        } else if (repeated)
            continue;
        else if (sscanf(line, "Pss: %lld", &amount) == 1)
            share = amount;
        else if (sscanf(line, "Anonymous: %lld", &amount) == 1)
            total += shared_anonymous ? share : LEAST(share, amount);
        else if (sscanf(line, "SwapPss: %lld", &amount) == 1)
            total += amount;
    }
    free(line);
    fclose(maps);
    return LEAST(total * 1024 + usage->tables, most);
}

static int64_t sum_of_shares(const Usage *usages, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += share_of(&usages[i]);
    return total;
}

/* Shares shift when a process ends between two readings, so a new peak is read twice. */
static int64_t confirm(Gauge *gauge, const Usage *usages, size_t count, int64_t files) {
    int64_t started = now();
    use_files_as(gauge->user); /* in a container, root may not read another user's maps */
    int64_t exact = files + sum_of_shares(usages, count);
    if (count > 1 && exact > gauge->peak) {
        int64_t again = files + sum_of_shares(usages, count);
        exact = LEAST(exact, again);
    }
    use_files_as(0);
    gauge->next_confirm = started + (now() - started) * CONFIRM_SHARE;
    return exact;
}

/* Most samples are of one process that has not grown, and a file that is kept open shows that. */
static bool is_unchanged(Gauge *gauge, const Tree *tree, int64_t files) {
    pid_t process = tree->count ? tree->threads[0].process : 0;
    if (!process || tree->threads[tree->count - 1].process != process)
        return false;
    if (process != gauge->only_process) {
        char name[32];
        snprintf(name, sizeof name, "%d/statm", gauge->only_process = process);
        close_fd(&gauge->statm);
        gauge->statm = openat(proc, name, O_RDONLY | O_CLOEXEC);
    }
    char state[sizeof gauge->state];
    const char *pages = read_text(gauge->statm);
    snprintf(state, sizeof state, "%lld %.100s", (long long)files, pages);
    bool same = atoll(pages) && !strcmp(state, gauge->state); /* 0: its first thread has ended */
    strcpy(gauge->state, state);
    return same;
}

/* `files` is what the run has written to its memory-backed folders. */
void gauge_sample(Gauge *gauge, const Tree *tree, int64_t files) {
    if (is_unchanged(gauge, tree, files))
        return;
    Usage *usages = NULL;
    size_t count = 0;
    int64_t bound = files, largest = 0, shared = 0;
    pid_t done = 0;
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->threads[i].process == done)
            continue;
        Usage usage = usage_of(tree->threads[i]);
        if (!usage.size) /* this thread has ended; others of its process may live */
            continue;
        done = usage.thread.process;
        if (borrows_memory(&usage, usages, count))
            continue;
        usages = grown(usages, count, sizeof *usages);
        usages[count++] = usage;
        bound += usage.anonymous + usage.shared + usage.tables;
        shared += usage.shared;
        largest = MOST(largest, usage.anonymous + usage.tables);
        gauge->foreign = MOST(gauge->foreign, usage.file + usage.shared);
    }

    int64_t certain = files + largest;
    gauge->current = bound;
    bool urgent = bound > gauge->limit || bound > gauge->confirmed + gauge->confirmed / 8 + 4 * MIB;
    if ((count > 1 || shared) && bound > gauge->peak && certain <= gauge->limit &&
        (urgent || now() >= gauge->next_confirm)) {
        gauge->confirmed = bound;
        gauge->current = confirm(gauge, usages, count, files);
        certain = MOST(certain, gauge->current);
    }
    gauge->peak = MOST(gauge->peak, certain);
    free(usages);
}
