/* The supervisor of one box. Python decides everything; this program carries it out.
 *
 *   caller (Python)
 *     launcher          enters the box's namespaces, then only waits                main.c
 *       supervisor      outside the run's cgroup; measures, stops and tears down    run.c, watch.c
 *         init          one per run; PID 1 or a subreaper; reaps and kills          init.c
 *           program     confines itself, waits for its command, and execs           program.c
 *
 * Under bubblewrap, that stands between the supervisor and init, and this program is started anew
 * inside it as init. Under Landlock, init also answers for the program's calls that need a look.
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
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/un.h>
#include <unistd.h>

/* Times are nanoseconds and sizes are bytes. */
#define MS 1000000LL
#define SECOND (1000 * MS)
#define MIB (1024 * 1024LL)
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))

#define CHANNEL_FD 3 /* where this program finds whoever started it */

/* system.c */

extern int failure_channel;      /* where fail() reports */
extern void (*on_failure)(void); /* what it undoes first */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define CHECK(call, ...) ((call) < 0 ? fail(__VA_ARGS__) : (void)0)

int64_t now(void);
void *grown(void *array, size_t count, size_t size);
const char *read_text(int fd);
const char *read_file(int folder, const char *format, ...) __attribute__((format(printf, 2, 3)));
int write_file(int folder, const char *name, const char *text);
int64_t number_after(const char *text, const char *label);
void close_fd(int *fd);
void close_all_but(const int *keep, size_t count);
pid_t fork_with(unsigned long flags);
void map_ids(pid_t child, const char *uid_map, const char *gid_map);
void use_files_as(uid_t user);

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
void put_figure(Message *message, const char *key, int64_t value);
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

/* folders.c */

DIR *open_folder(int parent, const char *name);
const char *next_name(DIR *folder);
void remove_folder(const char *path);

/* disk.c */

typedef struct {
    int64_t since;        /* the run's start, by the calendar */
    int64_t used, growth; /* of the file systems: as last seen, and every rise added up */
    int64_t old;          /* the size of the older files, when first seen */
} Disk;

int64_t space_used(const struct statfs *space);
Disk disk_at_start(const Message *plan);
bool disk_overfull(Disk *disk, const Message *plan);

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
} Ends;

void put_ends(Message *message, Ends ends);
Ends ends_in(const Message *message, int init);
extern void (*instead_of_exec)(char **command);
_Noreturn void init_main(const Message *plan, const Cgroup *cgroup, Ends ends);
_Noreturn void wrapped_init_main(void);
_Noreturn void program_main(const Message *plan, Ends ends);
int open_task_clock(void);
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
pid_t zygote_fork(const Run *run, Ends ends);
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
} Account;

typedef struct {
    Account *accounts;
    size_t count;
    int64_t closed;
} Ledger;

int64_t tree_cpu(const Tree *tree, Ledger *processes);
int64_t tree_wait(const Tree *tree, Ledger *threads, int64_t interval, bool *lagging);

/* memory.c */

typedef struct {
    uid_t user;
    int64_t limit, current, peak;
    int64_t foreign;      /* the most resident memory of one process that was not the run's own */
    int64_t cache;        /* the most page cache that a cgroup was charged for */
    int64_t next_confirm; /* when a costly exact reading is next affordable */
    int64_t confirmed;    /* the quick sum at the last such reading */
    pid_t only_process;
    int statm;
    char state[128]; /* at the last sample */
} Gauge;

void gauge_sample(Gauge *gauge, const Tree *tree, int64_t files);
void cgroup_sample(const Cgroup *cgroup, Gauge *gauge);

/* relay.c */

typedef struct {
    int *source, sink;
    int64_t room, size, rest_until;
    bool blocked, overflowed;
} Relay;

bool relay_move(Relay *relay);

/* watch.c */

enum { CONTROL, CALLER, SIGNALS, LIFELINES }; /* when one is readable, the box must end */

bool watch(Run *run, const Message *start, const int lifelines[LIFELINES], Message *result);
