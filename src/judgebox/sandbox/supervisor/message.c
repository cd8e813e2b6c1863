/* The wire format; its other half is wire.py.
 *
 * A key may repeat. A field's further arguments follow it as fields with an empty key. The n-th
 * `fd` field names the n-th descriptor of the packet.
 */
#include "supervisor.h"

typedef union {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(sizeof((Message *)0)->fds)];
} Control;

/* Returns false when the other end has gone. */
bool receive_message(int channel, Message *message) {
    Control control;
    struct iovec data = {message->text, sizeof message->text - 1};
    struct msghdr header = {.msg_iov = &data,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size;
    /* A peer that dies with messages unread gives ECONNRESET once, before its last message. */
    do
        size = recvmsg(channel, &header, MSG_CMSG_CLOEXEC);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));

    message->size = MAX(size, 0);
    message->text[message->size] = '\0';
    message->fd_count = 0;
    if (size <= 0)
        return false;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        message->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds, CMSG_DATA(rights), message->fd_count * sizeof(int));
    }
    if (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
        errno = EMSGSIZE;
        fail("receive a message");
    }
    return true;
}

bool send_message(int channel, const Message *message) {
    Control control = {0};
    struct iovec data = {(void *)message->text, message->size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    if (message->fd_count) {
        size_t size = message->fd_count * sizeof(int);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
        control.align.cmsg_len = CMSG_LEN(size);
        control.align.cmsg_level = SOL_SOCKET;
        control.align.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.align), message->fds, size);
    }
    return sendmsg(channel, &header, MSG_NOSIGNAL) >= 0;
}

/* Returns this process's one outgoing message, emptied. */
Message *new_message(void) {
    static Message message;
    message.size = message.fd_count = 0;
    return &message;
}

void put(Message *message, const char *key, const char *value) {
    size_t room = sizeof message->text - message->size;
    size_t size = snprintf(message->text + message->size, room, "%s=%s", key, value) + 1;
    if (size >= room) {
        errno = EMSGSIZE;
        fail("write a message");
    }
    message->size += size;
}

/* A number that is left out reads as 0. */
void put_nonzero(Message *message, const char *key, int64_t value) {
    if (value)
        put_number(message, key, value);
}

void put_number(Message *message, const char *key, int64_t value) {
    put(message, key, FORMAT("%lld", (long long)value));
}

void put_fd(Message *message, const char *name, int fd) {
    if (fd >= 0) {
        put(message, "fd", name);
        message->fds[message->fd_count++] = fd;
    }
}

/* Returns the value of the first `key` behind the value `after`, or NULL. */
const char *next_field(const Message *message, const char *key, const char *after) {
    size_t length = strlen(key);
    const char *at = after ? after + strlen(after) + 1 : message->text;
    for (; at < message->text + message->size; at += strlen(at) + 1)
        if (!strncmp(at, key, length) && at[length] == '=')
            return at + length + 1;
    return NULL;
}

const char *field(const Message *message, const char *key) {
    return next_field(message, key, NULL);
}

/* Returns the argument `index` places behind a field's value. */
const char *argument(const char *value, int index) {
    while (index--)
        value += strlen(value) + 2;
    return value;
}

/* Returns every value of `key` as a vector for exec. */
char **field_list(const Message *message, const char *key) {
    size_t count = 0;
    char **list = grow_array(NULL, count, sizeof *list);
    EACH (value, message, key) {
        list[count++] = (char *)value;
        list = grow_array(list, count, sizeof *list);
    }
    list[count] = NULL;
    return list;
}

int64_t number(const Message *message, const char *key) {
    const char *value = field(message, key);
    return value ? atoll(value) : 0;
}

int fd_named(const Message *message, const char *name) {
    size_t index = 0;
    EACH (value, message, "fd") {
        if (index < message->fd_count && !strcmp(value, name))
            return message->fds[index];
        index++;
    }
    return -1;
}

void close_fds(Message *message) {
    while (message->fd_count)
        close(message->fds[--message->fd_count]);
}
