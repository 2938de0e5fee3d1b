// The host's end of the rings in abi/channel.h: one thread, which serves every GPU.
//
// A GPU cannot wake a thread, so this one polls, ever less often while nothing comes. A launch thus
// costs nothing more, and it does not matter whether it returns before its kernel has ended.
//
// A statement waits while another holds its unit. If that other one has launched the kernel, from a
// function in its list, neither can go on. Fortran forbids that, and its runtime finds it only
// within one thread, so a second thread watches for it here.
#include "runtime/services/server.h"

#include "runtime/runtime.h"
#include "runtime/services/statement.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    BUCKETS = 1 << 16, // each thread of a large GPU may have a statement open

    // In nanoseconds.
    SECOND = 1000000000,
    KEEN_TIME = 20000, // for which the server does not sleep, once it has had work
    LONGEST_SLEEP = 10000000,
    PATIENCE = 2 * SECOND,
};

typedef struct Open Open;
struct Open {
    uint32_t number;
    Statement *statement;
    bool is_replayed;
    size_t part, offset; // how far the answers have got with its variables
    Open *next;
};

typedef struct Ring Ring;
struct Ring {
    Slot *slots;
    uint32_t ticket;
    Ring *next;
    Open *open[BUCKETS];
};

static _Atomic(Ring *) rings;
static pthread_t server, watcher;
static sem_t closing;

static pthread_mutex_t watched = PTHREAD_MUTEX_INITIALIZER;
static const Statement *waiting_for_unit;
static int64_t waiting_since;
atomic_int fatweld_rt_lone_launches;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

// False if it is time to close.
static bool sleep_for(int64_t nanoseconds) {
    int64_t end = now() + nanoseconds;
    return sem_clockwait(&closing, CLOCK_MONOTONIC,
                         &(struct timespec){end / SECOND, end % SECOND}) != 0;
}

static void set_waiting(const Statement *statement) {
    pthread_mutex_lock(&watched);
    waiting_for_unit = statement;
    waiting_since = now();
    pthread_mutex_unlock(&watched);
}

// With other threads about, the unit may be held by one that is only slow, as behind a pager.
static void report_wait(const Statement *statement) {
    int line, unit = (int)statement->parts->head.first;
    const char *file = fatweld_rt_statement_place(statement, &line);
    if (fatweld_rt_lone_launches)
        fatweld_rt_fail(statement, "Recursive I/O attempted on unit %d", unit);
    fatweld_rt_warn(
        "%s:%d: a kernel is waiting for unit %d; it will wait for ever if the statement "
        "that holds the unit is waiting for a kernel",
        file, line, unit);
}

static void *watch(void *unused) {
    while (sleep_for(PATIENCE / 2)) {
        pthread_mutex_lock(&watched);
        if (waiting_for_unit && now() - waiting_since > PATIENCE) {
            report_wait(waiting_for_unit);
            waiting_for_unit = NULL;
        }
        pthread_mutex_unlock(&watched);
    }
    return unused;
}

static void replay(Statement *statement) {
    if (fatweld_rt_ends_run(statement))
        fatweld_rt_end_run(statement);
    set_waiting(statement->parts->head.kind == PART_WRITE_UNIT ? statement : NULL);
    void *io = fatweld_rt_begin_output(statement);
    set_waiting(NULL);
    fatweld_rt_finish_output(statement, io);
}

// The next of the statement's variables that has bytes to go back, or null.
static const Part *next_variable(Open *open) {
    for (; open->part < open->statement->count; open->part++, open->offset = 0) {
        const Part *part = &open->statement->parts[open->part];
        if ((part->head.kind == PART_RECORD || part->head.kind == PART_MESSAGE) &&
            open->offset < part->size)
            return part;
    }
    return NULL;
}

static void write_answer(Open *open, Slot *slot) {
    const Part *variable = next_variable(open);
    slot->head = (PartHead){.kind = PART_ANSWER, .second = open->statement->status};
    slot->size = 0;
    if (!variable)
        return;
    size_t left = variable->size - open->offset;
    slot->size = left < SLOT_BYTES ? (uint32_t)left : SLOT_BYTES;
    slot->head.first = variable->head.first + (int64_t)open->offset;
    memcpy(slot->bytes, variable->bytes + open->offset, slot->size);
    open->offset += slot->size;
    slot->head.code = next_variable(open) != NULL;
}

static Open **find_or_open(Ring *ring, uint32_t number) {
    Open **link = &ring->open[number % BUCKETS];
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    if (!*link) {
        *link = fatweld_rt_reallocate(NULL, sizeof **link);
        **link = (Open){.number = number, .statement = fatweld_rt_statement_new()};
    }
    return link;
}

static void close_statement(Open **link) {
    Open *open = *link;
    *link = open->next;
    fatweld_rt_statement_free(open->statement);
    free(open);
}

// Returns the slot's next state.
static SlotState take(Ring *ring, Slot *slot) {
    Open **link = find_or_open(ring, slot->statement), *open = *link;
    if (slot->size > SLOT_BYTES || (slot->head.kind == PART_END && !open->statement->count))
        fatweld_rt_fail(open->statement, "a kernel has overwritten memory that is not its own");
    if (slot->head.kind != PART_END) {
        fatweld_rt_statement_add(open->statement, &slot->head, slot->bytes, slot->size);
        return SLOT_FREE_AGAIN;
    }
    if (!open->is_replayed)
        replay(open->statement);
    open->is_replayed = true;
    write_answer(open, slot);
    if (!slot->head.code)
        close_statement(link);
    return SLOT_ANSWERED;
}

// At most one lap, so that other rings have their turn.
static bool serve_ring(Ring *ring) {
    uint32_t first = ring->ticket;
    for (; ring->ticket - first < CHANNEL_SLOTS; ring->ticket++) {
        Slot *slot = &ring->slots[ring->ticket % CHANNEL_SLOTS];
        if (__atomic_load_n(&slot->turn, __ATOMIC_ACQUIRE) != slot_turn(ring->ticket, SLOT_POSTED))
            break;
        __atomic_store_n(&slot->turn, slot_turn(ring->ticket, take(ring, slot)), __ATOMIC_RELEASE);
    }
    return ring->ticket != first;
}

static void *serve(void *unused) {
    for (int64_t last_work = now() - SECOND / 100;;) {
        for (Ring *ring = rings; ring; ring = ring->next)
            if (serve_ring(ring))
                last_work = now();
        int64_t idle = now() - last_work;
        if (idle > KEEN_TIME && !sleep_for(idle / 8 < LONGEST_SLEEP ? idle / 8 : LONGEST_SLEEP))
            return unused;
    }
}

// The program's signals are for its own threads. Those that a write or a fault raises must still
// act.
static void start_threads(void) {
    sigset_t blocked, outer;
    sigfillset(&blocked);
    const int raised[] = {SIGPIPE, SIGXFSZ, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < sizeof raised / sizeof *raised; i++)
        sigdelset(&blocked, raised[i]);
    sem_init(&closing, 0, 0);
    pthread_sigmask(SIG_BLOCK, &blocked, &outer);
    int error = pthread_create(&server, NULL, serve, NULL);
    error = error ? error : pthread_create(&watcher, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &outer, NULL);
    if (error)
        fatweld_rt_fail(&(Statement){0}, "cannot start a thread to serve kernels: %s",
                        strerror(error));
}

void fatweld_rt_serve(Slot *slots) {
    Ring *ring = memset(fatweld_rt_reallocate(NULL, sizeof *ring), 0, sizeof *ring), *first = rings;
    ring->slots = memset(slots, 0, CHANNEL_SLOTS * sizeof *slots);
    do
        ring->next = first;
    while (!atomic_compare_exchange_weak(&rings, &first, ring));
    if (!first)
        start_threads();
}

void fatweld_rt_stop_serving(void) {
    sem_post(&closing);
    sem_post(&closing);
    pthread_join(server, NULL);
    pthread_join(watcher, NULL);
    for (Ring *ring = atomic_exchange(&rings, NULL), *next; ring; ring = next) {
        next = ring->next;
        free(ring);
    }
}
