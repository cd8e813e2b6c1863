/* A warm box starts each run as a fork of one interpreter, in place of an exec.
 *
 *   supervisor
 *     zygote      the interpreter, which has loaded this code as a library, and waits in it
 *     init        forked by the zygote, but the supervisor's child; from here on as in a cold run
 *       program   confines itself, waits for its command, and returns to the interpreter
 *
 * The zygote sees plans, and never a command, a file or an input.
 */
#include "supervisor.h"

#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define LIBRARY_FD 4
#define START_TIMEOUT_MS 300000

static const char *const hierarchies[HIERARCHIES] = {"memory", "cpu", "pids"};

/* In the supervisor. */

/* An exec takes an ordinary user's capabilities, and the zygote must make namespaces. */
static void keep_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2];
    CHECK(syscall(SYS_capget, &header, sets), "read capabilities");
    for (int i = 0; i < 2; i++)
        sets[i].inheritable = sets[i].permitted;
    syscall(SYS_capset, &header, sets);
    for (int capability = 0; capability < 64; capability++)
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
}

static _Noreturn void become_interpreter(const Message *box, int channel, int output) {
    int library = fcntl(fd_named(box, "library"), F_DUPFD, 16);
    failure_channel = channel = fcntl(channel, F_DUPFD, 16);
    /* The interpreter sizes its streams by what they are now, and a run's will be pipes too. */
    CHECK(dup2(output, STDOUT_FILENO) | dup2(output, STDERR_FILENO), "connect the interpreter");
    CHECK(dup2(channel, CHANNEL_FD) | dup2(library, LIBRARY_FD), "connect the interpreter");
    failure_channel = CHANNEL_FD;
    close_all_but((int[]){CHANNEL_FD, LIBRARY_FD}, 2);
    if (number(box, "namespaces"))
        keep_capabilities();
    /* Room for the stack to grow in is set aside now, once for all runs. */
    set_soft_stack_limit(number(box, "stack"));
    char **command = field_list(box, "zygote");
    execve(command[0], command, field_list(box, "env"));
    fail("start %s", command[0]);
}

/* The interpreter's reason for giving up, if it does, goes in the reply. */
void zygote_start(Run *run, Message *reply) {
    int far = open_channel(&run->zygote_channel), channel = run->zygote_channel, output[2];
    CHECK(pipe2(output, O_CLOEXEC), "make a pipe");
    CHECK(run->zygote = fork_with(0), "fork the interpreter");
    if (!run->zygote)
        become_interpreter(&run->box, far, output[1]);
    close(far);
    close(output[1]);

    static Message hello;
    struct pollfd events[] = {
        {channel, POLLIN, 0}, {CHANNEL_FD, POLLIN, 0}, {output[0], POLLIN, 0}};
    while (poll(events, 3, START_TIMEOUT_MS) > 0 && !events[0].revents && !events[1].revents)
        if (read(output[0], hello.text, sizeof hello.text) <= 0)
            events[2].fd = -1;
    bool replied = events[0].revents && receive_message(channel, &hello);
    if (!replied || field(&hello, "error")) {
        put(reply, "cold", replied ? field(&hello, "error") : "the interpreter did not start");
        zygote_stop(run);
    }
    close(output[0]);
}

pid_t zygote_fork(const Run *run, RunFds fds) {
    Message *message = new_message();
    put_fd(message, "init", fds.init);
    put_run_fds(message, fds);
    put_number(message, "cgroup_version", run->cgroup.version);
    for (int i = 0; i < HIERARCHIES; i++)
        put_fd(message, hierarchies[i], run->cgroup.folders[i]);
    int channel = run->zygote_channel;
    bool replied = send_message(channel, &run->plan) && send_message(channel, message) &&
                   receive_message(channel, message);
    errno = replied ? number(message, "errno") : ESRCH;
    return replied && !errno ? number(message, "pid") : -1;
}

void zygote_stop(Run *run) {
    if (!run->zygote)
        return;
    kill(run->zygote, SIGKILL);
    waitpid(run->zygote, NULL, 0);
    close_fd(&run->zygote_channel);
    run->zygote = 0;
}

/* In the interpreter. */

static jmp_buf interpreter;
static char **command;
static pid_t *thread_id; /* the C library's record of it, which only its own fork() renews */

/* Does what an exec would have done. */
static void resume(char **words) {
    failure_channel = -1;
    close_all_but(NULL, 0);
    prctl(PR_SET_DUMPABLE, 1); /* a change of user closes /proc/self */
    *thread_id = syscall(SYS_set_tid_address, thread_id);
    struct rlimit stack;
    pthread_attr_t threads;
    getrlimit(RLIMIT_STACK, &stack);
    pthread_attr_init(&threads);
    pthread_attr_setstacksize(&threads, stack.rlim_cur == RLIM_INFINITY ? 8 * MIB : stack.rlim_cur);
    pthread_setattr_default_np(&threads);
    command = words;
    longjmp(interpreter, 1);
}

static _Noreturn void become_init(const Message *plan, const Message *request) {
    Cgroup cgroup = {.version = number(request, "cgroup_version")};
    for (int i = 0; i < HIERARCHIES; i++)
        cgroup.folders[i] = fd_named(request, hierarchies[i]);
    close(CHANNEL_FD);
    init_main(plan, &cgroup, run_fds_in(request, fd_named(request, "init")));
}

/* Returns only in a confined program, with its command. */
__attribute__((visibility("default"))) char **zygote_serve(void) {
    static Message plan, request;
    if (setjmp(interpreter))
        return command;
    failure_channel = CHANNEL_FD;
    if (prctl(PR_GET_TID_ADDRESS, &thread_id) || !thread_id || *thread_id != getpid())
        fail("this C library or kernel does not allow it");
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close_all_but(&failure_channel, 1);
    tree_open();
    empty_bounding_set();
    instead_of_exec = resume;

    Message *reply = new_message();
    put(reply, "ready", "");
    while (send_message(CHANNEL_FD, reply) && receive_message(CHANNEL_FD, &plan) &&
           receive_message(CHANNEL_FD, &request)) {
        if (number(&plan, "namespaces"))
            network_refresh();
        pid_t child = fork_with(CLONE_PARENT | number(&plan, "namespaces"));
        if (!child)
            become_init(&plan, &request);
        reply = new_message();
        put_number(reply, child < 0 ? "errno" : "pid", child < 0 ? errno : child);
        close_fds(&request);
    }
    _exit(0);
}
