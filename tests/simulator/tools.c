#include "tools.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void *path) {
    nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *make_work_folder(Arena *arena) {
    const char *parent = getenv("TMPDIR");
    char *path = arena_own(arena, PATH_MAX, remove_folder);
    (void)snprintf(path, PATH_MAX, "%s/simulator-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(path))
        give_up("cannot make %s: %m", path);
    return path;
}

bool run_tool(const char *folder, const char *const *args) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, TOOL_OUTPUT,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "messages",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status = 1;
    // With no environment, so that what a test preloads or logs stays with its own program.
    int error = posix_spawnp(&child, args[0], &actions, NULL, (char **)args, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        complain("cannot run %s: %s", args[0], strerror(error));
        return false;
    }
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    SCOPED_ARENA(arena);
    const char *messages = read_file(&arena, arena_printf(&arena, "%s/messages", folder), NULL);
    if (status)
        complain("%s failed: %s", args[0], messages ? messages : "");
    return status == 0;
}

char *read_file(Arena *arena, const char *path, size_t *size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    struct stat status;
    size_t length = fstat(fileno(file), &status) ? 0 : (size_t)status.st_size;
    char *bytes = arena_alloc(arena, length + 1);
    bool is_whole = fread(bytes, 1, length, file) == length;
    (void)fclose(file);
    if (size)
        *size = length;
    return is_whole ? bytes : NULL;
}

bool write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool is_whole = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && is_whole;
}
