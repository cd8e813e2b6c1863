/* The launcher, and the supervisor's loop over its caller's requests. */
#include "supervisor.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static Run run;

static void tear_down(void) {
    run_tear_down(&run);
    zygote_stop(&run);
    cgroup_remove(&run.cgroup, true);
}

/* Undoes the caller's signal settings, which exec keeps, and blocks the signals that end a box. */
static int take_signals(void) {
    for (int each = 1; each < NSIG; each++)
        signal(each, SIG_DFL);
    sigset_t ending, blocked;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGHUP);
    blocked = ending;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    int fd = signalfd(-1, &ending, SFD_CLOEXEC);
    CHECK(fd, "watch for signals");
    return fd;
}

/* The caller's soft limits would end a run for reasons that are none of its own limits. */
static void lift_soft_limits(void) {
    int resources[] = {RLIMIT_CPU,   RLIMIT_FSIZE, RLIMIT_DATA,
                       RLIMIT_NPROC, RLIMIT_AS,    RLIMIT_NOFILE};
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        struct rlimit limit;
        getrlimit(resources[i], &limit);
        setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

/* Returns in a child that is PID 1 of the new namespaces: when it dies, so does every run. */
static void enter_namespaces(const Message *box) {
    int mapped[2];
    CHECK(pipe2(mapped, O_CLOEXEC), "make a pipe");
    pid_t child = fork_with(number(box, "namespaces"));
    CHECK(child, "create namespaces");
    if (child) {
        if (field(box, "uid_map"))
            map_ids(child, field(box, "uid_map"), field(box, "gid_map"));
        CHECK(write(mapped[1], "", 1), "start the supervisor");
        close_all_but(NULL, 0);
        waitpid(child, NULL, 0);
        _exit(0);
    }
    char byte;
    close(mapped[1]);
    if (read(mapped[0], &byte, 1) != 1)
        _exit(125);
    close(mapped[0]);
}

/* A short time slice wakes the supervisor promptly on a busy core (Linux 6.12; else no effect). */
static void ask_for_short_slices(void) {
    enum { RESET_ON_FORK = 1 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) || attributes.policy)
        return;
    attributes.flags = RESET_ON_FORK;
    attributes.runtime = MS / 10;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool next_request(const int exit_fds[EXIT_FDS], Message *request) {
    struct pollfd events[EXIT_FDS];
    for (int i = 0; i < EXIT_FDS; i++)
        events[i] = (struct pollfd){.fd = exit_fds[i], .events = POLLIN};
    while (poll(events, EXIT_FDS, -1) < 0)
        if (errno != EINTR)
            fail("wait for a request");
    return !events[CALLER].revents && !events[SIGNALS].revents &&
           receive_message(exit_fds[CONTROL], request);
}

static void serve(const int exit_fds[EXIT_FDS]) {
    static Message request, reply;
    while (next_request(exit_fds, &request)) {
        reply.size = reply.fd_count = 0;
        if (field(&request, "prepare")) {
            run_tear_down(&run);
            close_fds(&run.plan);
            memcpy(&run.plan, &request, request.text + request.size - (char *)&request);
            run_prepare(&run, &reply);
        } else {
            if (!watch(&run, &request, exit_fds, &reply))
                return;
            close_fds(&request);
        }
        if (!send_message(exit_fds[CONTROL], &reply))
            return;
    }
}

int main(int count, char **arguments) {
    const char *role = count > 1 ? arguments[1] : "";
    failure_channel = CHANNEL_FD;
    close_all_but(&failure_channel, 1);
    if (!strcmp(role, "init"))
        wrapped_init_main();
    setsid(); /* the terminal's signals are for the caller to act on */
    int signals = take_signals();
    lift_soft_limits();
    umask(022);
    /* Started through systemd-run: tell the caller that the scope exists. */
    if (!strcmp(role, "greet")) {
        Message *greeting = new_message();
        put(greeting, "started", "");
        send_message(CHANNEL_FD, greeting);
    }
    if (!receive_message(CHANNEL_FD, &run.box))
        fail("receive a box on descriptor 3; judgebox starts this program, users need not");
    CHECK(chdir("/"), "leave the caller's folder");

    Message *reply = new_message();
    put(reply, "box", "");
    if (number(&run.box, "namespaces")) {
        enter_namespaces(&run.box);
        build_root(&run.box, reply);
    }
    if (field(&run.box, "zygote"))
        zygote_start(&run, reply);
    if (number(&run.box, "namespaces"))
        empty_bounding_set(); /* once, rather than for each run */
    ask_for_short_slices();
    run_open(&run);
    on_failure = tear_down;
    if (send_message(CHANNEL_FD, reply))
        serve((int[]){CHANNEL_FD, fd_named(&run.box, "caller"), signals});
    tear_down();
    return 0;
}
