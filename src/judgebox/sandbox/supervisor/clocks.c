/* How long a run's threads have used a core, and how long they have waited for one. */
#include "supervisor.h"

#include <time.h>

static Account *account_of(Ledger *ledger, pid_t id) {
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->accounts[i].id == id)
            return &ledger->accounts[i];
    ledger->accounts = grown(ledger->accounts, ledger->count, sizeof(Account));
    ledger->accounts[ledger->count] = (Account){.id = id};
    return &ledger->accounts[ledger->count++];
}

static int64_t own_cpu(pid_t process) {
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(process, &clock) || clock_gettime(clock, &time))
        return -1;
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns the fields of a stat file that follow the command's name, which may hold anything. */
static const char *stat_fields(pid_t process, pid_t thread) {
    const char *end = strrchr(read_file(proc, "%d/task/%d/stat", process, thread), ')');
    return end ? end + 2 : "";
}

static int64_t reaped_cpu(pid_t process) {
    long long user = 0, system = 0;
    sscanf(stat_fields(process, process), "%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%lld%lld", &user,
           &system);
    return (user + system) * SECOND / sysconf(_SC_CLK_TCK);
}

/* The larger of two lower bounds. The kernel's own sums miss children whose parent ignores
 * SIGCHLD; the ledger of every process ever seen misses the end of each. */
int64_t tree_cpu(const Tree *tree, Ledger *processes) {
    int64_t summed = reaped_cpu(tree->root);
    for (size_t i = 0; i < tree->count; i++) {
        Thread thread = tree->threads[i];
        if (thread.id != thread.process)
            continue;
        int64_t own = own_cpu(thread.id);
        summed += MOST(own, 0) + reaped_cpu(thread.id);
        account_of(processes, thread.id);
    }
    int64_t seen = 0;
    for (size_t i = 0; i < processes->count;) {
        Account *account = &processes->accounts[i];
        int64_t own = own_cpu(account->id);
        if (own < account->ran) {
            processes->closed += account->ran;
            *account = processes->accounts[--processes->count];
        } else {
            seen += account->ran = own;
            i++;
        }
    }
    return MOST(summed, seen + processes->closed);
}

/* Returns how much of the last `interval` the run waited for a core: the most of any one thread.
 *
 * A wait is counted only once it ends. So `lagging` is set if a thread is runnable
 * and has not moved; and a thread that has never run stands for the short-lived ones that came
 * and went unseen.
 */
int64_t tree_wait(const Tree *tree, Ledger *threads, int64_t interval, bool *lagging) {
    Ledger fresh = {0};
    int64_t longest = 0;
    for (size_t i = 0; i < tree->count; i++) {
        Thread thread = tree->threads[i];
        long long ran, waited;
        const char *text = read_file(proc, "%d/task/%d/schedstat", thread.process, thread.id);
        if (sscanf(text, "%lld%lld", &ran, &waited) != 2)
            continue;
        Account before = *account_of(threads, thread.id);
        *account_of(&fresh, thread.id) = (Account){thread.id, ran, waited};
        longest = MOST(longest, waited - before.waited);
        if (ran != before.ran || *stat_fields(thread.process, thread.id) != 'R')
            continue;
        if (!ran && tree->count > 1)
            longest = MOST(longest, interval);
        *lagging = true;
    }
    free(threads->accounts);
    *threads = fresh;
    return longest;
}
