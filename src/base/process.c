#include "base/process.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PROGRAM "/proc/self/exe"

sigset_t process_ending_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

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

// Returns an errno value.
static int spawn(const Command *command, pid_t *child) {
    SCOPED_ARENA(arena);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, STDOUT_FILENO, command->stdout_path);
    redirect(&actions, STDERR_FILENO, command->stderr_path);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawnp(child, command->args.items[0], &actions, &attributes,
                             null_terminated(&arena, &command->args),
                             environment_with(&arena, command->setting));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int wait_for(pid_t child, const sigset_t *signals) {
    int status = 0, received = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD) {
            kill(child, number);
            received = number;
        }
    }
    if (received)
        (void)raise(received); // pending until the last scratch folder is gone
    return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

bool process_run(const Command *command, int *status, Diag *diag) {
    // Where our parent ignores SIGCHLD, the kernel would discard the child's status.
    struct sigaction by_default = {.sa_handler = SIG_DFL}, outer_action;
    sigaction(SIGCHLD, &by_default, &outer_action);
    sigset_t signals = process_ending_signals(), outer_mask;
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &outer_mask);

    pid_t child;
    int error = spawn(command, &child);
    if (!error)
        *status = wait_for(child, &signals);

    sigprocmask(SIG_SETMASK, &outer_mask, NULL);
    sigaction(SIGCHLD, &outer_action, NULL);
    return !error || fail(diag, "%s: cannot run: %s", command->args.items[0], strerror(error));
}

bool process_exec(const Strings *args, Diag *diag) {
    SCOPED_ARENA(arena);
    execvp(args->items[0], null_terminated(&arena, args));
    return fail(diag, "%s: cannot run: %m", args->items[0]);
}

bool process_is_own_program(const char *path) {
    return file_same(path, OWN_PROGRAM);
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
    char root[PATH_MAX] = "";
    if (readlink(OWN_PROGRAM, root, sizeof root - 1) < 0)
        return relative_path;
    for (int level = 0; level < 2; level++) { // ROOT/bin/fatweld
        char *slash = strrchr(root, '/');
        if (slash)
            *slash = 0;
    }
    return arena_printf(arena, "%s/%s", root, relative_path);
}
