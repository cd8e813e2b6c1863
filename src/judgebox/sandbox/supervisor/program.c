/* The process that becomes the program: it confines itself, then waits for its command. */
#include "supervisor.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

void (*instead_of_exec)(char **command);

/* Returns a counter of the CPU time of this process and of all its future descendants, or -1. */
int open_task_clock(void) {
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER1,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .inherit = 1,
                                    .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A program may raise this again: its stack counts against the memory limit anyway. */
void set_soft_stack_limit(uint64_t size) {
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = MIN(stack.rlim_max, size);
    CHECK(setrlimit(RLIMIT_STACK, &stack), "set the stack limit");
}

static void set_limits(const Message *plan) {
    EACH (resource, plan, "rlimit") {
        struct rlimit limit;
        CHECK(getrlimit(atoi(resource), &limit), "read resource limit %s", resource);
        limit.rlim_max = MIN(limit.rlim_max, strtoull(argument(resource, 1), NULL, 10));
        limit.rlim_cur = limit.rlim_max;
        CHECK(setrlimit(atoi(resource), &limit), "set resource limit %s", resource);
    }
    set_soft_stack_limit(number(plan, "stack"));
    /* The kernel counts all of a user's tasks, so allow for any there are. */
    if (field(plan, "more_tasks")) {
        const char *all = strchr(read_file(AT_FDCWD, "/proc/loadavg"), '/');
        rlim_t upper_bound = (all ? atoll(all + 1) : INT32_MAX) + number(plan, "more_tasks");
        setrlimit(RLIMIT_NPROC, &(struct rlimit){upper_bound, upper_bound});
    }
    cpu_set_t cores[8] = {0};
    EACH (core, plan, "core")
        CPU_SET_S(atoi(core), sizeof cores, cores);
    CHECK(sched_setaffinity(0, sizeof cores, cores), "put the run on its cores");
    if (field(plan, "small_pages"))
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

/* Fails only with no privilege to begin with; no_new_privs then keeps it so. */
void empty_bounding_set(void) {
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
}

static void drop_privileges(const Message *plan) {
    if (!number(plan, "namespaces") && !instead_of_exec)
        empty_bounding_set();
    if (field(plan, "uid")) {
        uid_t uid = number(plan, "uid");
        CHECK(setgroups(0, NULL), "drop the caller's groups");
        CHECK(setresgid(uid, uid, uid), "become group %d", uid);
        CHECK(setresuid(uid, uid, uid), "become user %d", uid);
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    CHECK(syscall(SYS_capset, &header, none), "drop capabilities");
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
}

/* The filter comes as hexadecimal text. `broker` gets its listener for notifications. */
static void load_filter(const char *hex, int broker) {
    enum { SPECULATE = 4, NEW_LISTENER = 8, UNINTERRUPTED = 32 };
    size_t size = strlen(hex) / 2;
    unsigned char *bytes = malloc(size);
    if (!bytes)
        fail("allocate memory");
    for (size_t i = 0; i < 2 * size; i++) {
        int digit = hex[i] <= '9' ? hex[i] - '0' : hex[i] - 'a' + 10;
        bytes[i / 2] = i % 2 ? bytes[i / 2] | digit : digit << 4;
    }
    struct sock_fprog filter = {size / sizeof(struct sock_filter), (struct sock_filter *)bytes};
    /* Without SPECULATE, kernels before 5.16 slow every filtered program down. */
    int flags = SPECULATE | (broker < 0 ? 0 : NEW_LISTENER);
    /* Without this (Linux 5.19), a signal can have the broker carry out a call twice. */
    int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                           flags | (broker < 0 ? 0 : UNINTERRUPTED), &filter);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    CHECK(listener, "load the seccomp filter%s",
          errno == EBUSY ? ", as this container intercepts system calls itself" : "");
    free(bytes);
    if (broker < 0)
        return;
    static Message message;
    put_fd(&message, "listener", listener);
    if (!send_message(broker, &message))
        fail("reach the run's init");
    close(listener);
    close(broker);
}

static void confine(const Message *plan, int broker) {
    int rules = field(plan, "landlock") ? landlock_rules(plan) : -1;
    drop_privileges(plan);
    if (rules >= 0)
        landlock_enforce(rules);
    load_filter(field(plan, "seccomp"), broker);
}

static _Noreturn void execute(const Message *start) {
    CHECK(dup2(fd_named(start, "stdin"), STDIN_FILENO), "connect stdin");
    if (fd_named(start, "partner") >= 0)
        CHECK(dup2(fd_named(start, "partner"), STDOUT_FILENO), "connect stdout");
    const char *cwd = field(start, "cwd");
    if (cwd)
        CHECK(chdir(cwd), "cwd");
    char **command = field_list(start, "arg");
    if (instead_of_exec)
        instead_of_exec(command);
    environ = field_list(start, "env");
    execvp(command[0], command);
    fail("exec");
}

void program_main(const Message *plan, RunFds fds) {
    /* When the host is short of memory, runs go first. */
    prctl(PR_SET_DUMPABLE, 1);
    write_file(proc, "self/oom_score_adj", "1000");
    CHECK(setsid(), "start a session");
    CHECK(chdir(field(plan, "work")), "enter the work folder");
    CHECK(dup2(fds.out, STDOUT_FILENO), "connect stdout");
    CHECK(dup2(fds.err, STDERR_FILENO), "connect stderr");
    close_all_but((int[]){fds.program, fds.broker}, 2);

    Message *ready = new_message();
    put_number(ready, "pid", getpid());
    put_fd(ready, "work", open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (field(plan, "task_clock"))
        put_fd(ready, "task_clock", open_task_clock());

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (field(plan, "host_folder"))
        signal(SIGXFSZ, SIG_IGN); /* a write past the disk limit fails, as on a full disk */
    set_limits(plan);
    if (field(plan, "seccomp"))
        confine(plan, fds.broker);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    static Message start;
    if (!send_message(fds.program, ready))
        _exit(125);
    close_fds(ready);
    if (!receive_message(fds.program, &start))
        _exit(125);
    execute(&start);
}
