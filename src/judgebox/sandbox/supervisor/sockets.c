/* Unix sockets for a run without namespaces, which may have them in its own folder alone.
 *
 * Landlock does not cover connecting to a path, nor taking an abstract name. So init makes each
 * socket that is to be bound or connected, and the broker puts it in place of the program's.
 *
 * Init cannot wait for room in a server's backlog. So a bound socket listens at once, with the
 * longest backlog, and the program's own `listen` does nothing.
 */
#include "supervisor.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define MAX_SOCKETS 16384 /* in a run's life, since their memory is not charged to it */

static int new_socket(void) {
    static int made;
    if (made == MAX_SOCKETS) {
        errno = ENOBUFS;
        return -1;
    }
    made++;
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The program can change where a path leads at any time, so a child binds under its Landlock. */
int bound_socket(const Message *plan, int cwd, const struct sockaddr_un *address) {
    int fd = new_socket(), status = 0;
    pid_t child = fd < 0 ? -1 : fork_with(0);
    if (!child) {
        failure_channel = -1;
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
        landlock_enforce(landlock_rules(plan));
        _exit(fchdir(cwd) || bind(fd, (const void *)address, sizeof *address) ? errno : 0);
    }
    if (child > 0 && waitpid(child, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
        kill(child, SIGKILL);
    if (status)
        errno = WIFEXITED(status) ? WEXITSTATUS(status) : EAGAIN;
    if (child < 0 || status || listen(fd, INT_MAX) < 0)
        close_fd(&fd);
    return fd;
}

/* `target` is the server's file, held open. */
int connected_socket(int target) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", target);
    int fd = new_socket();
    if (fd >= 0 && connect(fd, (const void *)&address, sizeof address) < 0)
        close_fd(&fd);
    return fd;
}
