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
    const char *status = read_file(proc, FORMAT("%d/task/%d/status", thread.process, thread.id));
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
static bool shares_address_space(const Usage *child, const Usage *others, size_t count) {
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
    int64_t upper_bound = usage->anonymous + usage->shared + usage->tables;
    Thread thread = usage->thread;
    FILE *maps = open_stream(proc, FORMAT("%d/task/%d/smaps", thread.process, thread.id));
    if (!maps)
        return errno == EACCES ? upper_bound : 0;
    char *line = NULL;
    size_t room = 0;
    long long total = 0, share = 0, amount;
    unsigned long long start, end, reached = 0;
    bool shared_anonymous = false, repeated = false;
    while (getline(&line, &room, maps) > 0) {
        if ((line[0] < 'A' || line[0] > 'Z') && sscanf(line, "%llx-%llx", &start, &end) == 2) {
            repeated = start < reached;
            reached = MAX(reached, end);
            shared_anonymous =
                strstr(line, " /dev/zero (deleted)") || strstr(line, " [anon_shmem:");
        } else if (repeated)
            continue;
        else if (sscanf(line, "Pss: %lld", &amount) == 1)
            share = amount;
        else if (sscanf(line, "Anonymous: %lld", &amount) == 1)
            total += shared_anonymous ? share : MIN(share, amount);
        else if (sscanf(line, "SwapPss: %lld", &amount) == 1)
            total += amount;
    }
    free(line);
    fclose(maps);
    return MIN(total * 1024 + usage->tables, upper_bound);
}

static int64_t sum_of_shares(const Usage *usages, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += share_of(&usages[i]);
    return total;
}

/* Shares shift when a process ends between two readings, so a new peak is read twice. */
static int64_t confirm(MemoryUsage *memory, const Usage *usages, size_t count, int64_t files) {
    /* In CPU time, so that waiting for a busy core does not put the next reading off. */
    int64_t started = read_clock(CLOCK_THREAD_CPUTIME_ID);
    set_fs_user(memory->user); /* in a container, root may not read another user's maps */
    int64_t exact = files + sum_of_shares(usages, count);
    if (count > 1 && exact > memory->peak) {
        int64_t again = files + sum_of_shares(usages, count);
        exact = MIN(exact, again);
    }
    set_fs_user(0);
    memory->next_confirm = now() + (read_clock(CLOCK_THREAD_CPUTIME_ID) - started) * CONFIRM_SHARE;
    return exact;
}

/* Most samples are of one process that has not grown, and a file that is kept open shows that. */
static bool is_unchanged(MemoryUsage *memory, const Tree *tree, int64_t files) {
    pid_t process = tree->count ? tree->threads[0].process : 0;
    if (!process || tree->threads[tree->count - 1].process != process)
        return false;
    if (process != memory->only_process) {
        memory->only_process = process;
        close_fd(&memory->statm);
        memory->statm = openat(proc, FORMAT("%d/statm", process), O_RDONLY | O_CLOEXEC);
    }
    char state[sizeof memory->state];
    const char *pages = read_text(memory->statm);
    snprintf(state, sizeof state, "%lld %.100s", (long long)files, pages);
    bool same = atoll(pages) && !strcmp(state, memory->state); /* 0: its first thread has ended */
    strcpy(memory->state, state);
    return same;
}

/* `files` is what the run has written to its memory-backed folders. */
void memory_sample(MemoryUsage *memory, const Tree *tree, int64_t files) {
    if (is_unchanged(memory, tree, files))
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
        if (shares_address_space(&usage, usages, count))
            continue;
        usages = grow_array(usages, count, sizeof *usages);
        usages[count++] = usage;
        bound += usage.anonymous + usage.shared + usage.tables;
        shared += usage.shared;
        largest = MAX(largest, usage.anonymous + usage.tables);
        memory->file_backed = MAX(memory->file_backed, usage.file + usage.shared);
    }

    int64_t certain = files + largest;
    memory->current = bound;
    bool urgent =
        bound > memory->limit || bound > memory->confirmed + memory->confirmed / 8 + 4 * MIB;
    if ((count > 1 || shared) && bound > memory->peak && certain <= memory->limit &&
        (urgent || now() >= memory->next_confirm)) {
        memory->confirmed = bound;
        memory->current = confirm(memory, usages, count, files);
        certain = MAX(certain, memory->current);
    }
    memory->peak = MAX(memory->peak, certain);
    free(usages);
}
