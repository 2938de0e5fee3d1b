#include "base/threads.h"

#include "base/jobserver.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_THREADS = 4, // each holds its own task's memory
};

typedef struct {
    ThreadTask *task;
    const void *context;
    size_t count;
    atomic_size_t next;
} Queue;

typedef struct {
    Queue *queue;
    pthread_t thread;
    Arena arena;
    Diag diag;
    size_t index; // of the task that failed, or past the last
} Worker;

static void *work(void *memory) {
    Worker *worker = memory;
    Queue *queue = worker->queue;
    worker->diag.arena = &worker->arena;
    while ((worker->index = queue->next++) < queue->count)
        if (!queue->task(queue->context, worker->index, &worker->diag)) {
            queue->next = queue->count;
            break;
        }
    return NULL;
}

static bool start(Worker *worker, Jobserver *jobserver) {
    if (!jobserver_take(jobserver))
        return false;
    if (pthread_create(&worker->thread, NULL, work, worker) == 0)
        return true;
    jobserver_give_back(jobserver);
    return false;
}

bool threads_run_all(ThreadTask *task, const void *context, size_t count, Diag *diag) {
    SCOPED_ARENA(arena);
    Queue queue = {task, context, count, 0};
    Worker workers[MAX_THREADS];
    for (size_t i = 0; i < MAX_THREADS; i++)
        workers[i] = (Worker){.queue = &queue};
    Jobserver *jobserver = jobserver_open(&arena);
    jobserver_take(jobserver); // this thread is the first worker
    size_t started = 1;
    while (started < MAX_THREADS && started < count && start(&workers[started], jobserver))
        started++;
    work(&workers[0]);

    const Worker *earliest = &workers[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        jobserver_give_back(jobserver);
        earliest = workers[i].index < earliest->index ? &workers[i] : earliest;
    }
    bool is_done = earliest->index >= count || fail(diag, "%s", earliest->diag.error);
    for (size_t i = 0; i < started; i++)
        arena_free(&workers[i].arena);
    return is_done;
}
