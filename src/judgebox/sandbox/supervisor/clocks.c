/* How long a run's threads have used a core, and how long they have waited for one. */
#include "supervisor.h"

static TaskTime *entry_of(TimeTable *table, pid_t id) {
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].id == id)
            return &table->entries[i];
    table->entries = grow_array(table->entries, table->count, sizeof(TaskTime));
    table->entries[table->count] = (TaskTime){.id = id};
    return &table->entries[table->count++];
}

static int64_t own_cpu(pid_t process) {
    clockid_t clock;
    return clock_getcpuclockid(process, &clock) ? -1 : read_clock(clock);
}

/* Returns the fields of a stat file that follow the command's name, which may hold anything. */
static const char *stat_fields(pid_t process, pid_t thread) {
    const char *end = strrchr(read_file(proc, FORMAT("%d/task/%d/stat", process, thread)), ')');
    return end ? end + 2 : "";
}

static int64_t reaped_cpu(pid_t process) {
    long long user = 0, system = 0;
    sscanf(stat_fields(process, process), "%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%lld%lld", &user,
           &system);
    return (user + system) * SECOND / sysconf(_SC_CLK_TCK);
}

/* Returns the larger of two lower bounds. The kernel's sums miss children whose parent ignores
 * SIGCHLD; the table of every process ever seen misses the end of each. */
int64_t tree_cpu(const Tree *tree, TimeTable *processes) {
    int64_t summed = reaped_cpu(tree->root);
    for (size_t i = 0; i < tree->count; i++) {
        Thread thread = tree->threads[i];
        if (thread.id != thread.process)
            continue;
        int64_t own = own_cpu(thread.id);
        summed += MAX(own, 0) + reaped_cpu(thread.id);
        entry_of(processes, thread.id);
    }
    int64_t seen = 0;
    for (size_t i = 0; i < processes->count;) {
        TaskTime *entry = &processes->entries[i];
        int64_t own = own_cpu(entry->id);
        if (own < entry->ran) {
            processes->exited += entry->ran;
            *entry = processes->entries[--processes->count];
        } else {
            seen += entry->ran = own;
            i++;
        }
    }
    return MAX(summed, seen + processes->exited);
}

/* Returns how much of the last `interval` the run waited for a core: the longest of any thread.
 *
 * A wait is counted only once it ends. So `lagging` is set if a thread is runnable
 * and has not moved; and a thread that has never run stands for the short-lived ones that came
 * and went unseen.
 */
int64_t tree_wait(const Tree *tree, TimeTable *threads, int64_t interval, bool *lagging) {
    TimeTable fresh = {0};
    int64_t longest = 0;
    for (size_t i = 0; i < tree->count; i++) {
        Thread thread = tree->threads[i];
        long long ran, waited;
        const char *text =
            read_file(proc, FORMAT("%d/task/%d/schedstat", thread.process, thread.id));
        if (sscanf(text, "%lld%lld", &ran, &waited) != 2)
            continue;
        TaskTime before = *entry_of(threads, thread.id);
        *entry_of(&fresh, thread.id) = (TaskTime){thread.id, ran, waited};
        longest = MAX(longest, waited - before.waited);
        if (ran != before.ran || *stat_fields(thread.process, thread.id) != 'R')
            continue;
        if (!ran && tree->count > 1)
            longest = MAX(longest, interval);
        *lagging = true;
    }
    free(threads->entries);
    *threads = fresh;
    return longest;
}
