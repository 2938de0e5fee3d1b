// Runs child programs, and waits for them without touching SIGCHLD: each has a pidfd to poll.
//
// A program that embeds libfatweld may ignore SIGCHLD, or reap every child itself, and either loses
// the exit status. So the library starts each command through a relay. That is the fatweld command
// under another name, which runs the command as its own child and writes the status to a pipe.
#include "base/process.h"

#include "base/cancel.h"
#include "base/file.h"
#include "base/jobserver.h"
#include "base/timing.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PROGRAM "/proc/self/exe"
#define RELAY_PROGRAM "bin/fatweld"

enum {
    CANCEL_CHECK_MILLISECONDS = 50,
    RELAY_FD = 3, // where the relay writes its Ending
};

typedef struct {
    int error; // an errno value, if the command could not be started or waited for
    int status;
} Ending;

typedef struct {
    pid_t pid;    // 0 unless it is running
    int pidfd;    // becomes readable when it ends
    int relay_fd; // the pipe from its relay; -1 if it has none
    Ending ending;
    double started, ended;
} Child;

typedef struct {
    const Command *commands;
    Child *children; // one for each command
    size_t count, started, running;
    Jobserver *jobserver;
    bool has_error;
    int sent_signal; // the last that the children were sent
} Pool;

static char **null_terminated(Arena *arena, const Strings *args) {
    char **vector = arena_array(arena, char *, args->count + 1);
    for (size_t i = 0; i < args->count; i++)
        vector[i] = (char *)args->items[i];
    return vector;
}

static char **environment_with(Arena *arena, const char *setting) {
    if (!setting)
        return environ;
    Strings variables = {0};
    vec_push(arena, &variables, setting);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, setting, strcspn(setting, "=") + 1) != 0)
            vec_push(arena, &variables, *variable);
    return null_terminated(arena, &variables);
}

static void redirect(posix_spawn_file_actions_t *actions, int fd, const char *path) {
    if (path)
        posix_spawn_file_actions_addopen(actions, fd, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

// Returns an errno value. The child gets the relay's pipe as RELAY_FD, unless that is -1.
static int spawn(const char *program, const Command *command, int relay_pipe, pid_t *pid) {
    SCOPED_ARENA(arena);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    sigset_t blocked, restored;
    sigemptyset(&blocked);
    sigemptyset(&restored);
    if (relay_pipe >= 0) {
        posix_spawn_file_actions_adddup2(&actions, relay_pipe, RELAY_FD);
        sigaddset(&restored, SIGTERM); // a cancel must reach it, even if our host ignores SIGTERM
    }
    if (command->stdin_path)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, command->stdin_path, O_RDONLY, 0);
    redirect(&actions, STDOUT_FILENO, command->stdout_path);
    redirect(&actions, STDERR_FILENO, command->stderr_path);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int error =
        posix_spawnp(pid, program, &actions, &attributes, null_terminated(&arena, &command->args),
                     environment_with(&arena, command->setting));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// Returns an errno value.
static int spawn_through_relay(const Command *command, Child *child) {
    SCOPED_ARENA(arena);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return errno;
    Command relay = *command;
    relay.args = (Strings){0};
    vec_push(&arena, &relay.args, PROCESS_RELAY_NAME);
    strings_add_array(&arena, &relay.args, command->args.items, command->args.count);
    int error = spawn(process_own_file(&arena, RELAY_PROGRAM), &relay, ends[1], &child->pid);
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        child->relay_fd = ends[0];
    return error;
}

static bool start_child(const Command *command, Child *child) {
    *child = (Child){.relay_fd = -1, .started = timing_now()};
    child->ending.error = cancel_has_signal_policy()
                              ? spawn(command->args.items[0], command, -1, &child->pid)
                              : spawn_through_relay(command, child);
    if (child->ending.error)
        return false;
    child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    return true;
}

// Returns whether the child has ended, and if so records how.
static bool collect_child(Child *child) {
    int status;
    pid_t waited = waitpid(child->pid, &status, WNOHANG);
    if (waited == 0)
        return false;
    if (child->relay_fd >= 0) {
        if (read(child->relay_fd, &child->ending, sizeof child->ending) != sizeof child->ending)
            child->ending.error = EINTR; // the relay was killed
        close(child->relay_fd);
    } else if (waited < 0) {
        child->ending.error = errno;
    } else {
        child->ending.status =
            WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    }
    close(child->pidfd);
    child->pid = 0;
    child->ended = timing_now();
    return true;
}

static bool has_more_to_start(const Pool *pool) {
    return pool->started < pool->count && !pool->has_error && !pool->sent_signal;
}

static void start_what_may_run(Pool *pool) {
    while (has_more_to_start(pool) && jobserver_take(pool->jobserver)) {
        size_t next = pool->started++;
        if (start_child(&pool->commands[next], &pool->children[next])) {
            pool->running++;
        } else {
            pool->has_error = true;
            jobserver_give_back(pool->jobserver);
        }
    }
}

static void collect_what_has_ended(Pool *pool) {
    for (Child *child = pool->children; child < pool->children + pool->started; child++) {
        if (!child->pid || !collect_child(child))
            continue;
        pool->running--;
        pool->has_error |= child->ending.error != 0;
        jobserver_give_back(pool->jobserver);
    }
}

static void pass_on_cancel(Pool *pool, const Diag *diag) {
    int number = cancel_signal(diag);
    if (!number || number == pool->sent_signal)
        return;
    pool->sent_signal = number;
    for (Child *child = pool->children; child < pool->children + pool->started; child++)
        if (child->pid)
            kill(child->pid, number);
}

// Sleeps until a child ends, make allows another job, or it is time to look for a cancel.
static void wait_for_change(const Pool *pool) {
    SCOPED_ARENA(arena);
    VEC(struct pollfd) events = {0};
    for (const Child *child = pool->children; child < pool->children + pool->started; child++)
        if (child->pid)
            vec_push(&arena, &events, (struct pollfd){child->pidfd, .events = POLLIN});
    if (has_more_to_start(pool))
        vec_push(&arena, &events,
                 (struct pollfd){jobserver_descriptor(pool->jobserver), .events = POLLIN});
    poll(events.items, events.count, CANCEL_CHECK_MILLISECONDS);
}

static Pool run_pool(Arena *arena, const Command *commands, size_t count, const Diag *diag) {
    cancel_hold_signals(arena);
    Pool pool = {commands, arena_array(arena, Child, count), count,
                 .jobserver = jobserver_open(arena)};
    for (;;) {
        pass_on_cancel(&pool, diag);
        start_what_may_run(&pool);
        if (!pool.running)
            return pool;
        wait_for_change(&pool);
        collect_what_has_ended(&pool);
    }
}

bool process_run_all(const Command *commands, size_t count, int *statuses, Diag *diag) {
    SCOPED_ARENA(arena);
    const char *relay = cancel_has_signal_policy() ? NULL : process_own_file(&arena, RELAY_PROGRAM);
    if (count && relay && access(relay, X_OK) != 0)
        return fail(diag, "%s: cannot run: %m; libfatweld needs it to run %s, so install it too",
                    relay, commands[0].args.items[0]);
    Pool pool = run_pool(&arena, commands, count, diag);
    if (pool.sent_signal)
        return fail(diag, "interrupted");
    for (size_t i = 0; i < pool.started; i++) {
        Ending ending = pool.children[i].ending;
        if (ending.error)
            return fail(diag, "%s: cannot run: %s", commands[i].args.items[0],
                        strerror(ending.error));
        statuses[i] = ending.status;
        timing_note(diag,
                    commands[i].purpose ? commands[i].purpose
                                        : path_base_name(commands[i].args.items[0]),
                    pool.children[i].ended - pool.children[i].started);
    }
    return true;
}

bool process_relay(const Strings *args, Diag *diag) {
    SCOPED_ARENA(arena);
    if (!args->count || fcntl(RELAY_FD, F_SETFD, FD_CLOEXEC) != 0)
        return fail(diag, "only libfatweld runs " PROCESS_RELAY_NAME "; see fatweld --help");
    Pool pool = run_pool(&arena, &(Command){.args = *args}, 1, diag);
    if (pool.sent_signal)
        return fail(diag, "interrupted");
    return write(RELAY_FD, &pool.children[0].ending, sizeof(Ending)) == sizeof(Ending) ||
           fail(diag, "cannot tell libfatweld how %s ended: %m", args->items[0]);
}

int process_signal(int status) {
    return status > SIGNAL_STATUS && status < SIGNAL_STATUS + NSIG ? status - SIGNAL_STATUS : 0;
}

bool process_run(const Command *command, int *status, Diag *diag) {
    return process_run_all(command, 1, status, diag);
}

bool process_exec(const Strings *args, Diag *diag) {
    SCOPED_ARENA(arena);
    execvp(args->items[0], null_terminated(&arena, args));
    return fail(diag, "%s: cannot run: %m", args->items[0]);
}

bool process_is_own_program(const char *path) {
    SCOPED_ARENA(arena);
    return file_same(path, OWN_PROGRAM) ||
           file_same(path, process_own_file(&arena, "bin/fatweld")) ||
           file_same(path, process_own_file(&arena, "bin/ld.fatweld"));
}

const char *process_find(Arena *arena, const char *name, const Strings *folders) {
    vec_each (folder, folders) {
        const char *path = arena_printf(arena, "%s/%s", *folder, name);
        if (access(path, X_OK) == 0 && file_is_regular(path) && !process_is_own_program(path))
            return path;
    }
    return NULL;
}

Strings process_path_folders(Arena *arena) {
    const char *path = getenv("PATH");
    return strings_split(arena, path ? path : "/usr/bin:/bin", ":");
}

const char *process_own_file(Arena *arena, const char *relative_path) {
    static const char anchor;
    struct link_map *holder = NULL; // the program, whose name is empty, or libfatweld
    dladdr1(&anchor, &(Dl_info){0}, (void **)&holder, RTLD_DL_LINKMAP);
    char root[PATH_MAX];
    if (!realpath(holder && *holder->l_name ? holder->l_name : OWN_PROGRAM, root))
        return relative_path;
    for (int level = 0; level < 2; level++) { // ROOT/bin/fatweld or ROOT/lib/libfatweld.so.0
        char *slash = strrchr(root, '/');
        if (slash)
            *slash = 0;
    }
    return arena_printf(arena, "%s/%s", root, relative_path);
}
