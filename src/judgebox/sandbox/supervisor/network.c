/* A run's loopback interface, which is all the network that it has.
 *
 * A network namespace takes longer to make than the rest of a run. So a box keeps one for as long
 * as no run has used it, and replaces it after one has: sockets in TIME_WAIT, cached TCP metrics
 * and the interface's counters all go with it.
 */
#include "supervisor.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#define SOCKET_OVERHEAD 4096 /* roughly what the kernel spends on an open socket */
#define FULL_SOCKET (4 * MIB)
#define ESTIMATE_LIMIT (256 * MIB)

/* Returns the number behind the first `label`, wherever that is on its line, or -1. */
static int64_t number_behind(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? atoll(at + strlen(label)) : -1;
}

/* Root without CAP_NET_ADMIN may not do this. Its runs then have no loopback, as `doctor` says. */
static void bring_loopback_up(void) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (ioctl(fd, SIOCSIFFLAGS, &request) < 0 && errno != EPERM && errno != EACCES)
        fail("bring up the loopback interface");
    close(fd);
}

/* Counts the sockets in the tables. `text` is that of net/sockstat or net/sockstat6. */
static int64_t count_listed(const char *text) {
    int64_t count = 0;
    for (const char *at = text; (at = strstr(at, " inuse ")); at++)
        count += atoll(at + strlen(" inuse "));
    return count;
}

/* Gives the calling process, and so the init that it forks next, a network that no run has used. */
void network_refresh(void) {
    enum { DEVICES, SOCKETS, SOCKETS6, FILES };
    static const char *const names[FILES] = {"dev", "sockstat", "sockstat6"};
    static int files[FILES]; /* each shows the namespace that it was opened in */
    static bool opened;
    if (opened) {
        bool unused = number_behind(read_text(files[DEVICES]), " lo:") == 0;
        /* A socket can outlive its run without traffic: in a cycle of SCM_RIGHTS messages. */
        if (unused && !count_listed(read_text(files[SOCKETS])) &&
            !count_listed(read_text(files[SOCKETS6])))
            return;
        for (int i = 0; i < FILES; i++)
            close_fd(&files[i]);
        CHECK(unshare(CLONE_NEWNET), "create a network namespace");
    }
    bring_loopback_up();
    for (int i = 0; i < FILES; i++)
        files[i] = openat(proc, FORMAT("self/net/%s", names[i]), O_RDONLY | O_CLOEXEC);
    opened = true;
}

typedef struct {
    int64_t sockets, bytes;
} Queues;

/* Adds up one of net/tcp, net/udp and their IPv6 twins, but no further than `limit`. */
static void add_table(Queues *queues, const char *name, int64_t limit) {
    enum { TIME_WAIT = 6 };
    FILE *table = open_stream(proc, name);
    if (!table)
        return;
    unsigned state, unsent, unread;
    for (char line[256]; queues->bytes <= limit && fgets(line, sizeof line, table);)
        if (sscanf(line, "%*s%*s%*s%x%x:%x", &state, &unsent, &unread) == 3 && state != TIME_WAIT) {
            queues->sockets++;
            queues->bytes += SOCKET_OVERHEAD + (int64_t)unsent + unread;
        }
    fclose(table);
}

/* Tells whether the sockets in the namespace of `init` hold more than `limit` bytes.
 *
 * Only cgroup v2 charges these buffers to the run, and they come from a pool that the host shares.
 */
bool network_buffers_exceed(pid_t init, int64_t limit, int64_t *unlisted_before) {
    const char *summary = read_file(proc, FORMAT("%d/net/sockstat", init));
    int64_t sockets = number_after(summary, "sockets: used ");
    int64_t whole_host = number_behind(summary, " mem ") * getpagesize(); /* TCP's comes first */
    Queues listed = {0};
    int64_t in_ipv4 = count_listed(summary);
    int64_t in_ipv6 = count_listed(read_file(proc, FORMAT("%d/net/sockstat6", init)));
    if (in_ipv4) { /* A table is slow to read even when it is empty. */
        add_table(&listed, FORMAT("%d/net/tcp", init), limit);
        add_table(&listed, FORMAT("%d/net/udp", init), limit);
    }
    if (in_ipv6) {
        add_table(&listed, FORMAT("%d/net/tcp6", init), limit);
        add_table(&listed, FORMAT("%d/net/udp6", init), limit);
    }
    /* The run goes on while the tables are read, so they may list sockets that never coexisted. */
    if (listed.bytes > limit && listed.sockets <= in_ipv4 + in_ipv6)
        return true;
    /* A connection that has ended keeps its unread data, but is in no table. Such sockets are taken
     * for full only if both the host's total and the run's traffic are large enough for that. One
     * that was just closed looks the same, so this estimate has a high bar, and must hold twice. */
    int64_t unlisted = sockets - listed.sockets, lasting = MIN(unlisted, *unlisted_before);
    *unlisted_before = unlisted;
    return lasting * FULL_SOCKET > ESTIMATE_LIMIT && whole_host > ESTIMATE_LIMIT &&
           number_behind(read_file(proc, FORMAT("%d/net/dev", init)), " lo:") > ESTIMATE_LIMIT;
}
