/* The wait loop: starts a prepared run, sleeps until a limit could be reached, then measures.
 *
 * It reports measurements and why it stopped the run, if it did. The caller turns them into a
 * status.
 */
#include "supervisor.h"

#include <poll.h>

#define TICK (50 * MS)
#define OVERSHOOT (24 * MIB) /* how far past its limit polled memory may grow... */
#define GROWTH 8             /* ...at this many bytes a nanosecond */

enum { INIT = EXIT_FDS, OUT, ERR, OOM, HALT, EVENTS };

typedef struct {
    Run *run;
    int64_t cpu_limit, wall_limit, hard_timeout, cores;
    int64_t started, cpu_before, files_before;
    int64_t cpu, wall, wait_credit; /* as last read; frozen once the run is stopping */
    int64_t denied; /* the time that it left its cores unused while it was waiting for one */
    int64_t last_tick, cpu_at_tick, next_cpu, next_memory, next_disk, next_network;
    int halt, waits, side; /* in an interactive run: see ../interactive.py */
    int64_t partner_wait_credit, unlisted_sockets;
    size_t max_threads;
    const char *stop;
    bool stopping, done;
    Relay out, err;
    Tree tree;
    TimeTable processes, threads;
    MemoryUsage memory;
    Disk disk;
    Message *report; /* from init */
} Watch;

static int64_t task_clock(const Run *run) {
    int64_t count;
    return run->task_clock >= 0 && read(run->task_clock, &count, sizeof count) > 0 ? count : 0;
}

static void read_cpu(Watch *w) {
    const Run *run = w->run;
    int64_t cpu;
    if (run->cgroup.cpu_usage >= 0) {
        cpu = cgroup_cpu(&run->cgroup) - w->cpu_before;
    } else {
        if (!w->done)
            tree_scan_if_grown(&w->tree);
        cpu = w->done ? number(w->report, "reaped_cpu") : tree_cpu(&w->tree, &w->processes);
        /* The task clock misses no child, but runs on while a hypervisor has taken the core
         * away. It counts only when the other figure has clearly missed something. */
        int64_t clocked = task_clock(run);
        if (clocked > cpu + cpu / 4 + 20 * MS)
            cpu = clocked;
    }
    w->cpu = MAX(w->cpu, cpu);
}

/* Takes the last readings, before the cost of freeing the run, and has init kill what is left. */
static void stop(Watch *w, const char *reason) {
    if (w->stopping)
        return;
    w->stopping = true;
    w->stop = reason;
    w->wall = now() - w->started;
    read_cpu(w);
    if (!w->done)
        send(w->run->init_channel, "", 1, MSG_NOSIGNAL);
}

static void check_cpu(Watch *w) {
    read_cpu(w);
    if (w->cpu >= w->cpu_limit)
        stop(w, "cpu");
    w->next_cpu = now() + MAX((w->cpu_limit - w->cpu) / w->cores, MS);
}

static int64_t files_in_memory(const Run *run) {
    struct statfs space;
    if (run->folder || fstatfs(run->work, &space) < 0)
        return 0;
    return space_used(&space);
}

static void check_memory(Watch *w) {
    tree_scan_if_grown(&w->tree);
    memory_sample(&w->memory, &w->tree, MAX(files_in_memory(w->run) - w->files_before, 0));
    if (w->memory.peak > w->memory.limit)
        stop(w, "memory");
    int64_t room = MAX(w->memory.limit - w->memory.current, 0);
    w->next_memory = now() + (room + OVERSHOOT) / GROWTH;
}

/* Where the kernel cannot count the run's threads exactly, the plan gives `count_threads`. */
static void check_threads(Watch *w) {
    if (w->max_threads && w->tree.count > w->max_threads) {
        tree_scan(&w->tree);
        if (w->tree.count > w->max_threads)
            stop(w, "processes");
    }
}

/* Folders on the host's disks have no cap of their own. A walk may take 5% of the time. */
static void check_disk(Watch *w) {
    int64_t started = now();
    if (disk_exceeded(&w->disk, &w->run->plan))
        stop(w, "disk");
    w->next_disk = now() + MAX(20 * (now() - started), TICK);
}

/* Reading the tables of many sockets is slow, so it may take a fifth of the time. */
static void check_network(Watch *w) {
    int64_t started = now();
    int64_t limit = number(&w->run->plan, "socket_buffers");
    if (network_buffers_exceed(w->run->init, limit, &w->unlisted_sockets))
        stop(w, "sockets");
    w->next_network = now() + 4 * (now() - started);
}

/* A run that waits for its partner also waits for the core that its partner is waiting for. */
static void exchange_credit(Watch *w, int64_t own) {
    if (pwrite(w->waits, &own, sizeof own, w->side * sizeof own) < 0 ||
        pread(w->waits, &w->partner_wait_credit, sizeof own, !w->side * sizeof own) < 0)
        fail("reach the run's partner");
}

/* Waiting for a core is not the run's fault, unless its own threads were using them all. */
static void check_wall(Watch *w) {
    int64_t time = now(), elapsed = time - w->started, interval = time - w->last_tick;
    bool lagging = false;
    int64_t waited = tree_wait(&w->tree, &w->threads, interval, &lagging);
    if (lagging || waited > interval / 50)
        w->denied += MAX(interval - (w->cpu - w->cpu_at_tick) / w->cores, 0);
    w->wait_credit = MIN(w->wait_credit + waited, w->denied);
    w->last_tick = time;
    w->cpu_at_tick = w->cpu;
    int64_t excused = lagging ? w->denied : w->wait_credit;
    if (w->waits >= 0)
        exchange_credit(w, excused);
    if (elapsed - excused - w->partner_wait_credit >= w->wall_limit)
        stop(w, "wall");
    else if (elapsed >= w->hard_timeout)
        stop(w, "starved");
}

static int64_t next_tick(const Watch *w) {
    int64_t deadline = w->started + w->wall_limit + w->wait_credit + w->partner_wait_credit;
    return MIN(w->last_tick + TICK, MAX(deadline, w->last_tick + 5 * MS));
}

static void tick(Watch *w) {
    tree_scan(&w->tree);
    if (w->run->cgroup.version)
        cgroup_sample(&w->run->cgroup, &w->memory);
    if (now() >= w->next_network)
        check_network(w);
    check_cpu(w);
    if (!w->stopping)
        check_wall(w);
}

/* Makes the checks that are due, and returns when the next one is. */
static int64_t check_limits(Watch *w) {
    int64_t time = now();
    if (time >= w->next_memory)
        check_memory(w);
    if (time >= next_tick(w))
        tick(w);
    else if (time >= w->next_cpu)
        check_cpu(w);
    if (time >= w->next_disk)
        check_disk(w);
    check_threads(w);
    return MIN(MIN(w->next_memory, w->next_disk), MIN(next_tick(w), w->next_cpu));
}

static struct pollfd relay_event(const Relay *relay, int64_t *wake) {
    if (relay->blocked)
        return (struct pollfd){.fd = relay->sink, .events = POLLOUT};
    if (relay->paused_until > now()) {
        *wake = MIN(*wake, relay->paused_until);
        return (struct pollfd){.fd = -1};
    }
    return (struct pollfd){.fd = *relay->source, .events = POLLIN};
}

static void read_init_report(Watch *w) {
    Cgroup *cgroup = &w->run->cgroup;
    if (!receive_message(w->run->init_channel, w->report) || field(w->report, "error")) {
        /* Under bubblewrap init is in the cgroup, whose cap may kill it, and the run with it. */
        if (!cgroup->version || !cgroup_hit_own_cap(cgroup)) {
            errno = ESRCH;
            fail("keep the run's init alive");
        }
        put_number(w->report, "status", SIGKILL);
        put(w->report, "done", "");
    }
    w->done = field(w->report, "done");
    stop(w, NULL);
}

/* Returns false if the box must end. */
static bool wait_for_event(Watch *w, const int exit_fds[EXIT_FDS]) {
    Cgroup *cgroup = &w->run->cgroup;
    int64_t wake = w->stopping ? INT64_MAX : check_limits(w);
    struct pollfd events[EVENTS] = {
        [INIT] = {.fd = w->done ? -1 : w->run->init_channel, .events = POLLIN},
        [OUT] = relay_event(&w->out, &wake),
        [ERR] = relay_event(&w->err, &wake),
        [OOM] = {.fd = w->stopping ? -1 : cgroup->events,
                 .events = cgroup->version == 1 ? POLLIN : POLLPRI},
        [HALT] = {.fd = w->stopping ? -1 : w->halt, .events = POLLIN},
    };
    for (int i = 0; i < EXIT_FDS; i++)
        events[i] = (struct pollfd){.fd = exit_fds[i], .events = POLLIN};
    int64_t delay = wake - now();
    struct timespec timeout = {MAX(delay, 0) / SECOND, MAX(delay, 0) % SECOND};
    if (ppoll(events, EVENTS, &timeout, NULL) < 0 && errno != EINTR)
        fail("wait for the run");

    if (events[OOM].revents && cgroup_hit_own_cap(cgroup))
        stop(w, "oom");
    if (events[OUT].revents && relay_move(&w->out) && w->out.overflowed)
        stop(w, "output");
    if (events[ERR].revents)
        relay_move(&w->err);
    if (events[INIT].revents)
        read_init_report(w);
    if (events[HALT].revents)
        stop(w, "halt");
    return !events[CONTROL].revents && !events[CALLER].revents && !events[SIGNALS].revents;
}

/* Moves what the dead run left in a pipe. Returns false while the sink has no room for it. */
static bool drained(Relay *relay) {
    while (relay_move(relay) && !relay->overflowed)
        continue;
    return !relay->blocked;
}

static void report(Watch *w, Message *result) {
    Run *run = w->run;
    static Message failure;
    /* Exec has closed the program's channel, so this does not block. */
    if (receive_message(run->program_channel, &failure)) {
        put(result, "not_started", field(&failure, "error"));
        put_nonzero(result, "errno", number(&failure, "errno"));
    }
    memcpy(result->text + result->size, w->report->text, w->report->size);
    result->size += w->report->size;
    if (run->cgroup.version) {
        put_nonzero(result, "own_oom", cgroup_hit_own_cap(&run->cgroup));
        cgroup_report(&run->cgroup, result);
    } else {
        int64_t files = files_in_memory(run) - w->files_before;
        w->memory.peak = MAX(w->memory.peak, files);
    }
    if (!w->stop && field(&run->plan, "host_folder"))
        put_nonzero(result, "disk_overflow", disk_exceeded(&w->disk, &run->plan));
    put(result, "stop", w->stop ? w->stop : "");
    put_nonzero(result, "cpu", w->cpu);
    put_nonzero(result, "wall", w->wall);
    put_nonzero(result, "ended", w->started + w->wall);
    put_nonzero(result, "sampled_peak", w->memory.peak);
    put_nonzero(result, "file_backed", w->memory.file_backed);
    put_nonzero(result, "sampled_cache", w->memory.cache);
    put_nonzero(result, "stdout_size", w->out.size);
    put_nonzero(result, "stdout_overflow", w->out.overflowed);
    put_nonzero(result, "stderr_size", w->err.size);
    put_nonzero(result, "stderr_overflow", w->err.overflowed);
}

/* Runs the prepared program to its end. Returns false if the box must end first. */
bool watch(Run *run, const Message *start, const int exit_fds[EXIT_FDS], Message *result) {
    static Message from_init;
    bool polled = !run->cgroup.version;
    int64_t room = number(start, "output");
    Watch w = {
        .run = run,
        .cpu_limit = number(start, "cpu"),
        .wall_limit = number(start, "wall"),
        .hard_timeout = number(start, "hard_timeout"),
        .cores = number(start, "cores"),
        .max_threads = number(&run->plan, "count_threads"),
        .halt = fd_named(start, "halt"),
        .waits = fd_named(start, "waits"),
        .side = number(start, "side"),
        .cpu_before = run->cgroup.cpu_usage >= 0 ? cgroup_cpu(&run->cgroup) : 0,
        .files_before = polled ? files_in_memory(run) : 0,
        .out = {.source = &run->out, .sink = fd_named(start, "stdout"), .room = room},
        .err = {.source = &run->err, .sink = fd_named(start, "stderr"), .room = room},
        .tree = {.root = run->init},
        .memory = {.limit = number(&run->plan, "polled_memory"),
                   .user = number(&run->plan, "uid"),
                   .statm = -1},
        .report = &from_init,
    };
    if (field(&run->plan, "host_folder"))
        w.disk = disk_at_start(&run->plan);
    w.started = w.last_tick = now();
    w.next_cpu = w.started + w.cpu_limit / w.cores;
    w.next_memory = polled ? w.started + OVERSHOOT / GROWTH : INT64_MAX;
    w.next_disk = field(&run->plan, "host_folder") ? w.started + TICK : INT64_MAX;
    w.next_network = field(&run->plan, "socket_buffers") ? w.started : INT64_MAX;
    if (!send_message(run->program_channel, start))
        fail("reach the prepared program");
    if (w.side) /* Drop our copy of an interactor's stdout, so that it alone can close the pipe. */
        CHECK(dup2(w.halt, fd_named(start, "partner")), "release the interactor's stdout");

    bool alive = true;
    while (alive && !(w.done && drained(&w.out) & drained(&w.err)))
        alive = wait_for_event(&w, exit_fds);
    if (alive)
        report(&w, result);
    close_fd(&w.memory.statm);
    free(w.tree.threads);
    free(w.processes.entries);
    free(w.threads.entries);
    return alive;
}
