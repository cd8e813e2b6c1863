/* Prepares a run before it is timed, and tears it down afterwards. */
#include "supervisor.h"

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

/* Output goes through a pipe: pages that the program wrote to a file would count as its memory. */
static int open_output(int *near) {
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC), "make a pipe");
    fchmod(ends[1], 0666); /* for /dev/stdout under any user */
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *near = ends[0];
    return ends[1];
}

static _Noreturn void become_wrapper(const Run *run, RunFds fds, bool joined) {
    on_failure = NULL;
    failure_channel = -1;
    CHECK(dup2(fds.err, STDERR_FILENO), "connect stderr");
    if (!joined)
        cgroup_join(&run->cgroup);
    write_file(proc, "self/oom_score_adj", "1000");
    CHECK(dup2(fds.init, CHANNEL_FD), "connect the run's init");
    char **command = field_list(&run->plan, "wrapper");
    execv(command[0], command);
    fail("start %s", command[0]);
}

static void send_plan_to_init(const Run *run, RunFds fds) {
    Message *message = new_message();
    put_run_fds(message, fds);
    if (send_message(run->init_channel, &run->plan))
        send_message(run->init_channel, message);
}

static void start_init(Run *run) {
    if (number(&run->plan, "namespaces") && !run->zygote)
        network_refresh();
    RunFds fds = {open_channel(&run->init_channel), open_channel(&run->program_channel),
                  open_output(&run->out), open_output(&run->err), .broker = -1};
    fcntl(run->out, F_SETPIPE_SZ, PIPE_SIZE);
    bool wrapped = field(&run->plan, "wrapper"), joined;
    pid_t child = run->zygote ? zygote_fork(run, fds)
                  : wrapped   ? cgroup_fork(&run->cgroup, &joined)
                              : fork_with(number(&run->plan, "namespaces"));
    CHECK(child, "create a run's namespaces");
    if (!child && wrapped)
        become_wrapper(run, fds, joined);
    if (!child)
        init_main(&run->plan, &run->cgroup, fds);
    run->child = run->init = child;
    close(fds.init);
    if (wrapped)
        send_plan_to_init(run, fds);
    close(fds.program);
    close(fds.out);
    close(fds.err);
}

static _Noreturn void fail_to_start(const Run *run) {
    char errors[512] = "";
    bool has_text = read(run->err, errors, sizeof errors - 1) > 0;
    errno = has_text ? 0 : ESRCH;
    fail("start the sandbox%s%.*s", has_text ? ": " : "", (int)strcspn(errors, "\n"), errors);
}

static pid_t only_child(pid_t parent) {
    Tree tree = {.root = parent};
    tree_scan(&tree);
    pid_t child = tree.count ? tree.threads[0].process : parent;
    free(tree.threads);
    return child;
}

/* Leaves a confined process waiting for its command, and hands the caller its work folder. */
void run_prepare(Run *run, Message *reply) {
    const char *folder = field(&run->plan, "folder");
    if (folder) {
        CHECK(mkdir(folder, 0700), "make the work folder %s", folder);
        run->folder = folder;
        uid_t owner = number(&run->plan, "owner");
        if (owner)
            CHECK(chown(folder, owner, owner), "hand over the work folder %s", folder);
    }
    cgroup_create(&run->cgroup, &run->plan);
    start_init(run);

    static Message ready;
    if (!receive_message(run->program_channel, &ready))
        fail_to_start(run);
    if (field(&ready, "error")) {
        errno = number(&ready, "errno");
        fail("%s", field(&ready, "error"));
    }
    if (field(&run->plan, "wrapper"))
        run->init = only_child(run->child);
    run->program = folder ? number(&ready, "pid") : 0; /* else it is an id of another namespace */
    run->work = fd_named(&ready, "work");
    run->task_clock = fd_named(&ready, "task_clock");
    put(reply, "ready", "");
    put_fd(reply, "work", run->work);
}

void run_tear_down(Run *run) {
    /* Init takes the closing of its channel as the order to kill the run and exit. */
    close_fd(&run->program_channel);
    close_fd(&run->init_channel);
    if (run->child) {
        int status = 0;
        kill(run->child, SIGCONT);
        waitpid(run->child, &status, 0);
        if (status && run->program) /* init was killed, and no namespace takes the run along */
            kill(-run->program, SIGKILL);
    }
    run->child = run->init = run->program = 0;
    close_fd(&run->out);
    close_fd(&run->err);
    close_fd(&run->work);
    close_fd(&run->task_clock);
    cgroup_remove(&run->cgroup, false);
    if (run->folder)
        remove_folder(run->folder);
    run->folder = NULL;
}
