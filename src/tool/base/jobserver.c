// make passes a pipe in MAKEFLAGS, which holds one byte for each free job slot. This process has
// one slot already. It reads a byte before it starts each further job, and writes that back when
// the job ends.
#include "base/jobserver.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Jobserver {
    int fd;
    unsigned limit, running;
    Buffer tokens; // one for each running job but the first, which has this process's own share
};

void jobserver_give_back(Jobserver *jobserver) {
    jobserver->running--;
    Buffer *tokens = &jobserver->tokens;
    if (!tokens->size)
        return;
    tokens->size--;
    if (write(jobserver->fd, &tokens->data[tokens->size], 1) != 1)
        jobserver->limit = 1; // make has gone
}

// The pipe is opened anew, so that making it non-blocking does not affect make.
static int open_pipe(Arena *arena, const char *where) {
    const char *fifo = text_after(where, "fifo:");
    const char *path =
        fifo ? fifo : arena_printf(arena, "/proc/self/fd/%.*s", (int)strcspn(where, ","), where);
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode)
               ? file_open(arena, path, O_RDWR | O_NONBLOCK)
               : -1;
}

Jobserver *jobserver_open(Arena *arena) {
    Jobserver *jobserver = arena_new(arena, Jobserver);
    cpu_set_t cores;
    *jobserver = (Jobserver){
        -1, sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1,
        .tokens = {.arena = arena}};
    const char *flags = getenv("MAKEFLAGS"), *where = NULL;
    Strings words = strings_split(arena, flags ? flags : "", " ");
    unsigned asked = 0;
    vec_each (word, &words) {
        if (text_starts_with(*word, "--jobserver-auth="))
            where = text_after(*word, "--jobserver-auth=");
        if (text_after(*word, "-j"))
            text_to_unsigned(text_after(*word, "-j"), &asked);
    }
    jobserver->fd = where ? open_pipe(arena, where) : -1;
    // make keeps its pipe from a recipe that does not start with +. Its -j still sets a bound.
    if (asked && (jobserver->fd >= 0 || asked < jobserver->limit))
        jobserver->limit = asked;
    return jobserver;
}

bool jobserver_take(Jobserver *jobserver) {
    char token;
    if (jobserver->running >= jobserver->limit)
        return false;
    if (jobserver->running && jobserver->fd >= 0) {
        if (read(jobserver->fd, &token, 1) != 1)
            return false;
        buffer_add(&jobserver->tokens, &token, 1);
    }
    jobserver->running++;
    return true;
}

int jobserver_descriptor(const Jobserver *jobserver) {
    return jobserver->running < jobserver->limit ? jobserver->fd : -1;
}
