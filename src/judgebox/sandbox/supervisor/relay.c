/* Moves a program's output from its pipe to the caller's file or pipe, up to the output limit. */
#include "supervisor.h"

#include <sys/ioctl.h>

#define CHUNK (256 * 1024)
#define SMALL_WRITE (16 * 1024)

static ssize_t discard(int source) {
    static char waste[64 * 1024];
    return read(source, waste, sizeof waste);
}

/* Moves what it can without blocking. Returns whether there may be more to move right now. */
bool relay_move(Relay *relay) {
    if (*relay->source < 0)
        return false;
    int64_t room = relay->room - relay->size;
    ssize_t moved =
        room ? splice(*relay->source, NULL, relay->sink, NULL, MIN(room, CHUNK), SPLICE_F_NONBLOCK)
             : discard(*relay->source);
    relay->blocked = false;
    if (moved > 0) {
        relay->size += room ? moved : 0;
        relay->overflowed = !room;
        /* Waking the supervisor costs the writer CPU time, so let small writes gather. */
        if (moved < SMALL_WRITE)
            relay->paused_until = now() + MS;
        return true;
    }
    if (moved == 0 || errno == EPIPE) {
        close_fd(relay->source); /* if the reader has gone, the program gets its SIGPIPE */
    } else if (errno == EAGAIN) {
        int waiting = 0;
        ioctl(*relay->source, FIONREAD, &waiting);
        relay->blocked = waiting > 0;
    } else {
        fail("store the program's output");
    }
    return false;
}
