// Workers take the next index from a shared counter until none is left. The calling thread is the
// first worker, and the only one that reports progress. The others keep their messages until all
// have ended, so the caller's listeners never run on another thread.
#include "base/threads.h"

#include "base/jobserver.h"
#include "base/scratch.h"
#include "base/vec.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    DiagLevel level;
    const char *text;
} Message;

typedef VEC(Message) Messages;

typedef struct {
    const Tasks *tasks;
    Messages *messages; // of each task
    atomic_size_t next, done;
} Queue;

typedef struct {
    Queue *queue;
    Diag *caller; // set only for the worker on the caller's thread, which alone may use it
    pthread_t thread;
    Arena arena;
    Diag diag;
    size_t index; // of the running task or the one that failed, or past the last
} Worker;

static void keep_message(Diag *diag, DiagLevel level, const char *text) {
    Worker *worker = diag->listener_data;
    vec_push(&worker->arena, &worker->queue->messages[worker->index],
             (Message){level, arena_printf(&worker->arena, "%s", text)});
}

// The progress within a task counts towards that of the whole.
static void pass_progress(Diag *diag, const char *what, double fraction) {
    const uint64_t steps = 1000;
    const Worker *worker = diag->listener_data;
    const Tasks *tasks = worker->queue->tasks;
    diag_progress(worker->caller, tasks->subject ? tasks->subject : what,
                  worker->queue->done * steps + (uint64_t)(fraction * (double)steps),
                  tasks->count * steps);
}

static void *work(void *memory) {
    Worker *worker = memory;
    Queue *queue = worker->queue;
    const Tasks *tasks = queue->tasks;
    while ((worker->index = queue->next++) < tasks->count) {
        if (worker->caller && tasks->subject)
            pass_progress(&worker->diag, tasks->subject, 0);
        if (!scratch_may_go_on(&worker->diag) ||
            !tasks->run(tasks->context, worker->index, &worker->diag)) {
            queue->next = tasks->count;
            break;
        }
        queue->done++;
    }
    return NULL;
}

static void prepare(Worker *worker, Queue *queue, Diag *caller, bool is_on_callers_thread) {
    *worker = (Worker){queue, .caller = is_on_callers_thread ? caller : NULL};
    worker->diag = (Diag){.arena = &worker->arena,
                          .listener = keep_message,
                          .on_progress = is_on_callers_thread ? pass_progress : NULL,
                          .listener_data = worker,
                          .is_cancelled = caller->is_cancelled,
                          .cancel_data = caller->cancel_data};
}

static bool start(Worker *worker, Jobserver *jobserver) {
    if (!jobserver_take(jobserver))
        return false;
    if (pthread_create(&worker->thread, NULL, work, worker) == 0)
        return true;
    jobserver_give_back(jobserver);
    return false;
}

bool threads_run_all(const Tasks *tasks, Diag *diag) {
    if (!tasks->count)
        return true;
    SCOPED_ARENA(arena);
    Queue queue = {tasks, arena_array(&arena, Messages, tasks->count), 0, 0};
    size_t most = tasks->count < tasks->most_threads ? tasks->count : tasks->most_threads;
    Worker *workers = arena_array(&arena, Worker, most);
    for (size_t i = 0; i < most; i++)
        prepare(&workers[i], &queue, diag, i == 0);
    Jobserver *jobserver = jobserver_open(&arena);
    jobserver_take(jobserver); // this thread is the first worker
    size_t started = 1;
    while (started < most && start(&workers[started], jobserver))
        started++;
    work(&workers[0]);

    const Worker *earliest = &workers[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        jobserver_give_back(jobserver);
        earliest = workers[i].index < earliest->index ? &workers[i] : earliest;
    }
    for (size_t i = 0; i < tasks->count && i <= earliest->index; i++)
        vec_each (message, &queue.messages[i])
            diag_report(diag, message->level, "%s", message->text);
    bool is_done = earliest->index >= tasks->count || fail(diag, "%s", earliest->diag.error);
    for (size_t i = 0; i < started; i++)
        arena_free(&workers[i].arena);
    return is_done;
}
