/* A run's init: the ancestor of all its processes, so that none escapes being reaped or killed.
 *
 * It reports twice: `status` when the program ends, `done` when no process is left. Both go in
 * one message when the program was the last. Any message to it, or the loss of its channel,
 * orders the kill.
 *
 * The program may have the same uid. It still cannot touch init, which is not dumpable, and as
 * PID 1 without handlers ignores signals from inside its namespace. Where there is no namespace,
 * Landlock and seccomp keep the program from every process but its own.
 */
#include "supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* Reaps what has ended. Returns whether any process is left. */
static bool reap(pid_t program, Message *report) {
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, __WALL | WNOHANG)) > 0)
        if (child == program && !field(report, "status"))
            put_number(report, "status", status);
    return child == 0;
}

/* Without a PID namespace, each round kills init's children with their groups, which no fork can
 * outrun. The id of any other process might be given out anew. Orphans come to init. */
static void kill_all(void) {
    if (getpid() == 1) {
        kill(-1, SIGKILL);
        return;
    }
    static Tree tree;
    tree.root = getpid();
    tree_scan(&tree);
    for (size_t i = 0; i < tree.count && tree.threads[i].parent == tree.root; i++) {
        pid_t child = tree.threads[i].process, group = getpgid(child);
        if (group > 1 && group != getpgrp())
            kill(-group, SIGKILL);
        kill(child, SIGKILL);
    }
}

static void report_usage(Message *report) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    put(report, "done", "");
    put_number(report, "reaped_cpu",
               (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                   (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000);
    put_number(report, "max_rss", usage.ru_maxrss * 1024);
    put_number(report, "faulted", (usage.ru_minflt + usage.ru_majflt) * getpagesize());
    put_number(report, "disk_io", (usage.ru_inblock + usage.ru_oublock) * 512);
}

static _Noreturn void reap_until_done(pid_t program, int channel, int sigchld_fd, Broker broker) {
    Message *report = new_message();
    struct pollfd events[] = {{.fd = channel, .events = POLLIN},
                              {.fd = sigchld_fd, .events = POLLIN},
                              {.fd = broker.listener, .events = POLLIN}};
    struct signalfd_siginfo ignored;
    bool alive, reported = false;
    while ((alive = reap(program, report)) && !events[0].revents) {
        if (!reported && field(report, "status"))
            reported = send_message(channel, report);
        if (poll(events, 3, -1) <= 0)
            continue;
        if (events[1].revents)
            CHECK(read(sigchld_fd, &ignored, sizeof ignored), "wait for the program");
        if (events[2].revents & POLLIN)
            broker_answer(&broker);
        else if (events[2].revents)
            events[2].fd = -1;
    }
    while (alive) {
        kill_all();
        /* A dead child cannot be reaped while its tracer lives, which the next round may kill. */
        if (poll(&events[1], 1, 10) > 0)
            CHECK(read(sigchld_fd, &ignored, sizeof ignored), "wait for the program");
        alive = reap(program, report);
    }
    report_usage(report);
    send_message(channel, report);
    /* Exiting frees the namespaces, which is slow: wait until the result has been sent. */
    events[0].events = 0;
    poll(events, 1, -1);
    _exit(0);
}

void init_main(const Message *plan, const Cgroup *cgroup, RunFds fds) {
    on_failure = NULL;
    failure_channel = fds.program;
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1), "become the run's reaper");
    run_steps(plan);
    CHECK(prctl(PR_SET_DUMPABLE, 0), "protect the run's init");

    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);
    int sigchld_fd = signalfd(-1, &child_ended, SFD_CLOEXEC);
    CHECK(sigchld_fd, "watch for the program's end");

    int broker = -1;
    fds.broker = field(plan, "landlock") ? open_channel(&broker) : -1;

    bool joined;
    pid_t program = cgroup_fork(cgroup, &joined);
    CHECK(program, "fork the program");
    if (!program) {
        if (!joined)
            cgroup_join(cgroup);
        program_main(plan, fds);
    }
    failure_channel = fds.init;
    close_all_but((int[]){fds.init, sigchld_fd, proc, broker}, 4);
    landlock_pin(plan, program);
    reap_until_done(program, fds.init, sigchld_fd, broker_open(plan, broker));
}

/* For a process that is to be init, and is no fork of the supervisor. */
void put_run_fds(Message *message, RunFds fds) {
    put_fd(message, "program", fds.program);
    put_fd(message, "out", fds.out);
    put_fd(message, "err", fds.err);
}

RunFds run_fds_in(const Message *message, int init) {
    return (RunFds){init, fd_named(message, "program"), fd_named(message, "out"),
                    fd_named(message, "err"), .broker = -1};
}

/* Inside bubblewrap, which is in the run's cgroup already. */
void wrapped_init_main(void) {
    static Message plan, fds;
    if (!receive_message(CHANNEL_FD, &plan) || !receive_message(CHANNEL_FD, &fds))
        _exit(125);
    init_main(&plan, &(Cgroup){.version = 0}, run_fds_in(&fds, CHANNEL_FD));
}
