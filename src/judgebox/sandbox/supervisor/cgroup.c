/* One cgroup per run, on v1 (a folder in each hierarchy) or v2 (one folder, as MEMORY).
 *
 * Only the memory folder keeps anything of a run, so a box reuses the others.
 *
 * The supervisor holds a flock on each folder for as long as it lives. That is how a later
 * judgebox tells a stale cgroup from one in use.
 */
#include "supervisor.h"

#include <sys/eventfd.h>
#include <sys/file.h>

enum { CALL_CLONE3 = 435 };
#define INTO_CGROUP 0x200000000ULL

static int open_counter(int folder, const char *name) {
    return openat(folder, name, O_RDONLY | O_CLOEXEC);
}

/* Returns an eventfd that counts each time this v1 cgroup, or one above it, is out of memory. */
static int count_ooms(int folder) {
    int counter = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int control = open_counter(folder, "memory.oom_control");
    if (write_file(folder, "cgroup.event_control", FORMAT("%d %d", counter, control)) < 0)
        close_fd(&counter);
    close_fd(&control);
    return counter;
}

static int64_t take_count(int counter) {
    eventfd_t count;
    return counter < 0 || eventfd_read(counter, &count) < 0 ? 0 : (int64_t)count;
}

void cgroup_open(Cgroup *cgroup, const Message *box) {
    *cgroup = (Cgroup){
        .version = number(box, "cgroup_version"),
        .name = field(box, "cgroup_name"),
        .parents = {fd_named(box, "memory"), fd_named(box, "cpu"), fd_named(box, "pids")},
        .folders = {-1, -1, -1},
        .cpu_usage = -1,
        .peak = -1,
        .kills = -1,
        .events = -1,
    };
    cgroup->outer_events = cgroup->version == 1 ? count_ooms(cgroup->parents[MEMORY]) : -1;
}

/* Returns the run's folder for a controller. One with no hierarchy of its own is in MEMORY's. */
static int folder_of(const Cgroup *cgroup, int controller) {
    return cgroup->folders[cgroup->parents[controller] < 0 ? MEMORY : controller];
}

static void create_folder(Cgroup *cgroup, int controller) {
    int parent = cgroup->parents[controller], *folder = &cgroup->folders[controller];
    /* Until it is locked, a sweep may take it for stale. */
    for (int tries = 0; tries < 8; tries++) {
        CHECK(mkdirat(parent, cgroup->name, 0700), "create a cgroup");
        *folder = openat(parent, cgroup->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (*folder >= 0 && flock(*folder, LOCK_EX) == 0 &&
            faccessat(*folder, "cgroup.procs", F_OK, 0) == 0)
            return;
        close_fd(folder);
        unlinkat(parent, cgroup->name, AT_REMOVEDIR);
    }
    fail("open a new cgroup");
}

void cgroup_create(Cgroup *cgroup, const Message *plan) {
    if (!cgroup->version)
        return;
    for (int controller = 0; controller < HIERARCHIES; controller++)
        if (cgroup->parents[controller] >= 0 && cgroup->folders[controller] < 0)
            create_folder(cgroup, controller);
    EACH (name, plan, "cgroup_set") {
        int folder = folder_of(cgroup, strncmp(name, "pids.", 5) ? MEMORY : PIDS);
        bool optional = *argument(name, 2);
        if (write_file(folder, name, argument(name, 1)) < 0 && !(optional && errno == ENOENT))
            fail("set the cgroup's %s", name);
    }
    int memory = cgroup->folders[MEMORY];
    bool v1 = cgroup->version == 1;
    cgroup->cpu_usage = open_counter(folder_of(cgroup, CPU), v1 ? "cpuacct.usage" : "cpu.stat");
    cgroup->peak = open_counter(memory, v1 ? "memory.max_usage_in_bytes" : "memory.peak");
    cgroup->kills = open_counter(memory, v1 ? "memory.oom_control" : "memory.events");
    if (v1) {
        cgroup->oom_balance = 0;
        take_count(cgroup->outer_events);
        cgroup->events = count_ooms(memory);
    } else {
        cgroup->events = open_counter(memory, "memory.events");
    }
    CHECK(cgroup->events, "watch the cgroup's memory events");
}

/* Forks. Where v2 allows, the child is born in the cgroup, which is far faster than moving it. */
pid_t cgroup_fork(const Cgroup *cgroup, bool *joined) {
    *joined = !cgroup->version;
    if (cgroup->version == 2) {
        uint64_t arguments[11] = {[0] = INTO_CGROUP, [4] = SIGCHLD, [10] = cgroup->folders[MEMORY]};
        pid_t child = syscall(CALL_CLONE3, arguments, sizeof arguments);
        if ((*joined = child >= 0))
            return child;
    }
    return fork_with(0);
}

/* Moves the calling process, which has one thread, into the cgroup. */
void cgroup_join(const Cgroup *cgroup) {
    const char *members = cgroup->version == 1 ? "tasks" : "cgroup.procs";
    for (int controller = 0; controller < HIERARCHIES; controller++)
        if (cgroup->folders[controller] >= 0)
            CHECK(write_file(cgroup->folders[controller], members, "0"), "join the cgroup");
}

int64_t cgroup_cpu(const Cgroup *cgroup) {
    const char *text = read_text(cgroup->cpu_usage);
    return cgroup->version == 1 ? atoll(text) : number_after(text, "usage_usec ") * 1000;
}

/* The run's own memory is what the kernel could not reclaim: anonymous pages and those of tmpfs. */
void cgroup_sample(const Cgroup *cgroup, MemoryUsage *memory) {
    bool v1 = cgroup->version == 1;
    const char *stat = read_file(cgroup->folders[MEMORY], "memory.stat");
    int64_t tmpfs = number_after(stat, "shmem ");
    int64_t held = number_after(stat, v1 ? "rss " : "anon ") + tmpfs;
    int64_t cache = number_after(stat, v1 ? "cache " : "file ") - tmpfs;
    int64_t mapped = number_after(stat, v1 ? "mapped_file " : "file_mapped ");
    memory->peak = MAX(memory->peak, held);
    memory->cache = MAX(memory->cache, cache);
    memory->file_backed = MAX(memory->file_backed, mapped);
}

/* Tells the run's own cap from an outer cgroup's and the host's, which `oom_kill` counts too. */
bool cgroup_hit_own_cap(Cgroup *cgroup) {
    if (cgroup->version == 2) {
        const char *events = read_text(cgroup->events);
        return number_after(events, "oom ") && number_after(events, "oom_kill ");
    }
    /* v1 also signals a cgroup for its ancestors' caps, but then it has signalled them first. */
    cgroup->oom_balance += take_count(cgroup->events);
    cgroup->oom_balance -= take_count(cgroup->outer_events);
    return cgroup->oom_balance > 0;
}

/* Reports on a cgroup whose processes have all ended. */
void cgroup_report(const Cgroup *cgroup, Message *result) {
    int memory = cgroup->folders[MEMORY];
    bool v1 = cgroup->version == 1;
    int64_t peak = atoll(read_text(cgroup->peak));
    put_nonzero(result, "charged_peak", peak);
    put_nonzero(result, "oom_kills", number_after(read_text(cgroup->kills), "oom_kill "));
    if (peak > MIB) { /* else the rest is not worth its cost */
        int64_t charged = atoll(read_file(memory, v1 ? "memory.usage_in_bytes" : "memory.current"));
        put_nonzero(result, "cache",
                    charged - number_after(read_file(memory, "memory.stat"), "shmem "));
    }
}

void cgroup_remove(Cgroup *cgroup, bool for_good) {
    close_fd(&cgroup->cpu_usage);
    close_fd(&cgroup->peak);
    close_fd(&cgroup->kills);
    close_fd(&cgroup->events);
    for (int controller = 0; controller < HIERARCHIES; controller++) {
        if (cgroup->folders[controller] < 0 || (controller != MEMORY && !for_good))
            continue;
        /* A process that was just reaped can count as a member a moment longer. */
        for (int tries = 0; tries < 2000; tries++, usleep(1000))
            if (unlinkat(cgroup->parents[controller], cgroup->name, AT_REMOVEDIR) == 0 ||
                errno != EBUSY)
                break;
        close_fd(&cgroup->folders[controller]);
    }
}
