/* The supervisor of one box. Python decides everything; this program carries it out.
 *
 *   caller (Python)
 *     launcher          enters the box's namespaces, then only waits                main.c
 *       supervisor      outside the run's cgroup; measures, stops and tears down    run.c, watch.c
 *         init          one per run; PID 1 or a subreaper; reaps and kills          init.c
 *           program     confines itself, waits for its command, and execs           program.c
 *
 * Under bwrap, bubblewrap is the supervisor's child, and starts this program again as init. Under
 * landlock, init also handles the program's seccomp notifications: see broker.c.
 * In a warm box, an interpreter forks init: see zygote.c.
 *
 * The caller sends `box` once, then `prepare` and `start` for each run. `prepare` tears down the
 * last run and does all that is slow for the next, so `start` costs little more than an exec.
 * Closing the socket, or dying, ends the run and the box.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* Times are nanoseconds and sizes are bytes. */
#define MS 1000000LL
#define SECOND (1000 * MS)
#define MIB (1024 * 1024LL)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define CHANNEL_FD 3 /* where this program finds whoever started it */

/* system.c */

extern int failure_channel;      /* where fail() reports */
extern void (*on_failure)(void); /* the clean-up that it runs first */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define CHECK(call, ...) ((call) < 0 ? fail(__VA_ARGS__) : (void)0)

/* Formats a short name or number. The text lasts until the end of the enclosing block. */
#define FORMAT_SIZE 64
#define FORMAT(...) format_into((char[FORMAT_SIZE]){0}, __VA_ARGS__)
char *format_into(char *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define now() read_clock(CLOCK_MONOTONIC)
int64_t read_clock(clockid_t clock);
void *grow_array(void *array, size_t count, size_t size);
const char *read_text(int fd);
const char *read_file(int folder, const char *name);
FILE *open_stream(int folder, const char *name);
int write_file(int folder, const char *name, const char *text);
int64_t number_after(const char *text, const char *label);
void close_fd(int *fd);
void close_all_but(const int *keep, size_t count);
int open_channel(int *near);
pid_t fork_with(unsigned long flags);
void map_ids(pid_t child, const char *uid_map, const char *gid_map);
void set_fs_user(uid_t user);

/* message.c: NUL-terminated `key=value` fields and named descriptors, one packet a message. */

typedef struct {
    size_t size, fd_count;
    int fds[8];
    char text[192 * 1024];
} Message;

bool receive_message(int channel, Message *message);
bool send_message(int channel, const Message *message);
Message *new_message(void);
void put(Message *message, const char *key, const char *value);
void put_nonzero(Message *message, const char *key, int64_t value);
void put_number(Message *message, const char *key, int64_t value);
void put_fd(Message *message, const char *name, int fd);
const char *field(const Message *message, const char *key);
const char *next_field(const Message *message, const char *key, const char *after);
const char *argument(const char *value, int index);
char **field_list(const Message *message, const char *key);
int64_t number(const Message *message, const char *key);
int fd_named(const Message *message, const char *name);
void close_fds(Message *message);
#define EACH(value, message, key)                                                                  \
    for (const char *value = field(message, key); value; value = next_field(message, key, value))

/* mounts.c */

void build_root(const Message *box, Message *reply);
void run_steps(const Message *plan);

/* network.c */

void network_refresh(void);
bool network_buffers_exceed(pid_t init, int64_t limit, int64_t *unlisted_before);

/* folders.c */

DIR *open_folder(int parent, const char *name);
const char *next_name(DIR *folder);
void remove_folder(const char *path);

/* disk.c */

typedef struct {
    int64_t since;        /* the run's start, in CLOCK_REALTIME */
    int64_t used, growth; /* of the file systems: as last seen, and every rise added up */
    int64_t old;          /* the size of the older files, when first seen */
} Disk;

int64_t space_used(const struct statfs *space);
Disk disk_at_start(const Message *plan);
bool disk_exceeded(Disk *disk, const Message *plan);

/* cgroup.c */

enum { MEMORY, CPU, PIDS, HIERARCHIES };

typedef struct {
    int version; /* 0: the run has no cgroup */
    const char *name;
    int parents[HIERARCHIES], folders[HIERARCHIES];
    int cpu_usage, peak, kills, events, outer_events;
    int64_t oom_balance;
} Cgroup;

void cgroup_open(Cgroup *cgroup, const Message *box);
void cgroup_create(Cgroup *cgroup, const Message *plan);
pid_t cgroup_fork(const Cgroup *cgroup, bool *joined);
void cgroup_join(const Cgroup *cgroup);
int64_t cgroup_cpu(const Cgroup *cgroup);
bool cgroup_hit_own_cap(Cgroup *cgroup);
void cgroup_report(const Cgroup *cgroup, Message *result);
void cgroup_remove(Cgroup *cgroup, bool for_good);

/* init.c, program.c */

typedef struct {
    int init, program, out, err; /* channels to the supervisor; the program's stdout and stderr */
    int broker;                  /* from the program to init, or -1 */
} RunFds;

void put_run_fds(Message *message, RunFds fds);
RunFds run_fds_in(const Message *message, int init);
extern void (*instead_of_exec)(char **command);
_Noreturn void init_main(const Message *plan, const Cgroup *cgroup, RunFds fds);
_Noreturn void wrapped_init_main(void);
_Noreturn void program_main(const Message *plan, RunFds fds);
int open_task_clock(void);
void set_soft_stack_limit(uint64_t size);
void empty_bounding_set(void);

/* landlock.c, broker.c, sockets.c */

typedef struct {
    const Message *plan;
    int listener, shared_memory;
} Broker;

int landlock_rules(const Message *plan);
void landlock_enforce(int rules);
void landlock_pin(const Message *plan, pid_t program);
Broker broker_open(const Message *plan, int channel);
void broker_answer(const Broker *broker);
int bound_socket(const Message *plan, int cwd, const struct sockaddr_un *address);
int connected_socket(int target);

/* run.c */

typedef struct {
    Message box, plan;
    Cgroup cgroup;
    pid_t child, init, program; /* `child` is init, or bubblewrap around it */
    int init_channel, program_channel, out, err, work, task_clock;
    pid_t zygote; /* in a warm box */
    int zygote_channel;
    const char *folder; /* on the host, where the run has no mounts of its own */
} Run;

void run_open(Run *run);
void run_prepare(Run *run, Message *reply);
void run_tear_down(Run *run);

/* zygote.c */

void zygote_start(Run *run, Message *reply);
pid_t zygote_fork(const Run *run, RunFds fds);
void zygote_stop(Run *run);

/* tree.c */

typedef struct {
    pid_t process, parent, id;
} Thread;

typedef struct {
    pid_t root, last_pid;
    Thread *threads; /* of the root's descendants; parents come before their children */
    size_t count;
} Tree;

void tree_open(void);
void tree_scan(Tree *tree);
void tree_scan_if_grown(Tree *tree);
extern int proc; /* the /proc in which a tree's ids are valid */

/* clocks.c */

typedef struct {
    pid_t id;
    int64_t ran, waited;
} TaskTime;

typedef struct {
    TaskTime *entries;
    size_t count;
    int64_t exited;
} TimeTable;

int64_t tree_cpu(const Tree *tree, TimeTable *processes);
int64_t tree_wait(const Tree *tree, TimeTable *threads, int64_t interval, bool *lagging);

/* memory.c */

typedef struct {
    uid_t user;
    int64_t limit, current, peak;
    int64_t file_backed;  /* the peak of one process's mapped files and shared pages */
    int64_t cache;        /* the peak of the page cache charged to a cgroup */
    int64_t next_confirm; /* when a costly exact reading is next affordable */
    int64_t confirmed;    /* the quick sum at the last such reading */
    pid_t only_process;
    int statm;
    char state[128]; /* at the last sample */
} MemoryUsage;

void memory_sample(MemoryUsage *memory, const Tree *tree, int64_t files);
void cgroup_sample(const Cgroup *cgroup, MemoryUsage *memory);

/* relay.c */

typedef struct {
    int *source, sink;
    int64_t room, size, paused_until;
    bool blocked, overflowed;
} Relay;

bool relay_move(Relay *relay);

/* watch.c */

enum { CONTROL, CALLER, SIGNALS, EXIT_FDS }; /* when one is readable, the box must end */

bool watch(Run *run, const Message *start, const int exit_fds[EXIT_FDS], Message *result);
