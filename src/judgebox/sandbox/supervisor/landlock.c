/* Restricts a program to the files that its plan allows. The caller knows the rights by number. */
#include "supervisor.h"

enum { CALL_CREATE_RULESET = 444, CALL_ADD_RULE, CALL_RESTRICT_SELF };
enum { PATH_BENEATH = 1 };

/* A path that has gone since the caller looked, or become a link, allows nothing. */
static void allow(int rules, const char *path, uint64_t rights) {
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = {rights, open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (rule.fd < 0 && (errno == ENOENT || errno == EACCES))
        return;
    CHECK(rule.fd, "open %s", path);
    CHECK(syscall(CALL_ADD_RULE, rules, PATH_BENEATH, &rule, 0), "allow %s with Landlock", path);
    close(rule.fd);
}

int landlock_rules(const Message *plan) {
    const char *kinds = field(plan, "landlock");
    uint64_t handled[] = {atoll(kinds), atoll(argument(kinds, 1)), atoll(argument(kinds, 2))};
    int rules = syscall(CALL_CREATE_RULESET, handled, sizeof handled, 0);
    CHECK(rules, "create Landlock's rules");
    EACH (path, plan, "allow")
        allow(rules, path, atoll(argument(path, 1)));
    return rules;
}

void landlock_enforce(int rules) {
    CHECK(syscall(CALL_RESTRICT_SELF, rules, 0), "enforce Landlock's rules");
    close(rules);
}

/* A rule is tied to an inode, and /proc makes new ones for files that nobody holds open. */
void landlock_pin(const Message *plan, pid_t program) {
    const char *own = FORMAT("/proc/%d", program);
    EACH (path, plan, "allow")
        if (!strncmp(path, "/proc/", 6))
            open(strcmp(path, "/proc/self/") ? path : own, O_PATH | O_CLOEXEC);
}
