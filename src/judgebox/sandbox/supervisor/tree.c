/* Lists the threads of a run, by walking /proc down from its init. */
#include "supervisor.h"

int proc = -1;
static int load_average = -1;
static bool lists_children; /* a kernel may be built without that */

void tree_open(void) {
    proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CHECK(proc, "open /proc");
    load_average = openat(proc, "loadavg", O_RDONLY | O_CLOEXEC);
    lists_children = faccessat(proc, "thread-self/children", F_OK, 0) == 0;
}

static void add_threads(Tree *tree, pid_t process, pid_t parent) {
    DIR *tasks = open_folder(proc, FORMAT("%d/task", process));
    if (!tasks)
        return;
    for (const char *id; (id = next_name(tasks));) {
        tree->threads = grow_array(tree->threads, tree->count, sizeof(Thread));
        tree->threads[tree->count++] = (Thread){process, parent, atoi(id)};
    }
    closedir(tasks);
}

/* A process that gets a new parent during the walk can be met twice. */
static bool is_listed(const Tree *tree, pid_t process) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->threads[i].process == process)
            return true;
    return false;
}

static void search_for_children(Tree *tree, pid_t parent) {
    DIR *all = open_folder(proc, ".");
    if (!all)
        fail("list /proc");
    for (const char *name; (name = next_name(all));) {
        pid_t child = atoi(name);
        if (child && number_after(read_file(proc, FORMAT("%d/status", child)), "PPid:") == parent &&
            !is_listed(tree, child))
            add_threads(tree, child, parent);
    }
    closedir(all);
}

static void add_children(Tree *tree, Thread parent) {
    if (!lists_children) {
        if (parent.id == parent.process)
            search_for_children(tree, parent.process);
        return;
    }
    FILE *children = open_stream(proc, FORMAT("%d/task/%d/children", parent.process, parent.id));
    if (!children)
        return;
    for (pid_t child; fscanf(children, "%d", &child) == 1;)
        if (!is_listed(tree, child))
            add_threads(tree, child, parent.process);
    fclose(children);
}

static pid_t last_pid(void) {
    const char *last = strrchr(read_text(load_average), ' ');
    return last ? atoi(last) : 0;
}

void tree_scan(Tree *tree) {
    tree->last_pid = last_pid();
    tree->count = 0;
    add_children(tree, (Thread){.process = tree->root, .id = tree->root});
    for (size_t i = 0; i < tree->count; i++)
        add_children(tree, tree->threads[i]);
}

/* Nothing can have joined the tree unless the kernel has given out a new id. */
void tree_scan_if_grown(Tree *tree) {
    if (!tree->last_pid || tree->last_pid != last_pid())
        tree_scan(tree);
}
