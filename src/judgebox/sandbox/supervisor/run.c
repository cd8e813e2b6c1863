/* The life of a run outside its own time: preparing it, and tearing it down. */
#include "supervisor.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PIPE_SIZE (256 * 1024)

void run_open(Run *run) {
    run->init_channel = run->program_channel = run->out = run->err = -1;
    run->work = run->task_clock = -1;
    cgroup_open(&run->cgroup, &run->box);
    tree_open();
    /* The first task clock on a machine takes milliseconds to switch on, so keep one open. */
    if (field(&run->box, "task_clock"))
        open_task_clock();
}

static int open_channel(int *near) {
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), "make a socket");
    *near = pair[0];
    return pair[1];
}

/* Output goes through a pipe: pages that the program wrote to a file would count as its memory. */
static int open_output(int *near) {
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC), "make a pipe");
    fchmod(ends[1], 0666); /* for /dev/stdout under any user */
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *near = ends[0];
    return ends[1];
}

static void start_init(Run *run) {
    Ends ends = {open_channel(&run->init_channel), open_channel(&run->program_channel),
                 open_output(&run->out), open_output(&run->err)};
    fcntl(run->out, F_SETPIPE_SZ, PIPE_SIZE);
    pid_t child = fork_with(number(&run->plan, "namespaces"));
    CHECK(child, "create a run's namespaces");
    if (!child)
        init_main(&run->plan, &run->cgroup, ends);
    run->init = child;
    close(ends.init);
    close(ends.program);
    close(ends.out);
    close(ends.err);
}

/* Leaves a confined process waiting for its command, and hands the caller its work folder. */
void run_prepare(Run *run, Message *reply) {
    const char *folder = field(&run->plan, "folder");
    if (folder) {
        CHECK(mkdir(folder, 0711), "make the work folder %s", folder);
        run->folder = folder;
    }
    cgroup_create(&run->cgroup, &run->plan);
    start_init(run);

    static Message ready;
    if (!receive_message(run->program_channel, &ready)) {
        errno = ESRCH;
        fail("start the sandbox");
    }
    if (field(&ready, "error")) {
        errno = number(&ready, "errno");
        fail("%s", field(&ready, "error"));
    }
    run->work = fd_named(&ready, "work");
    run->task_clock = fd_named(&ready, "task_clock");
    put(reply, "ready", "");
    put_fd(reply, "work", run->work);
}

void run_tear_down(Run *run) {
    /* Init takes the closing of its channel as the order to kill the run and exit. */
    close_fd(&run->program_channel);
    close_fd(&run->init_channel);
    if (run->init) {
        kill(run->init, SIGCONT);
        waitpid(run->init, NULL, 0);
    }
    run->init = 0;
    close_fd(&run->out);
    close_fd(&run->err);
    close_fd(&run->work);
    close_fd(&run->task_clock);
    cgroup_remove(&run->cgroup);
    if (run->folder)
        remove_folder(run->folder);
    run->folder = NULL;
}
