// The two steps, and when they happen. Registering is bookkeeping and never reaches the driver.
// Activating starts CUDA, which harms programs that fork or choose a GPU first, so it waits for
// the first launch wherever launches are intercepted.
//
// Activation takes no lock. CUDA opens libraries, which waits for any constructor that is running,
// and that constructor may be activating too. So two threads may both do the work, and each of its
// steps can be repeated.
#include "runtime/cuda.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#pragma weak fatweld_rt_serve_maps

extern void *__dso_handle __attribute__((weak, visibility("hidden")));
extern int __cxa_atexit(void (*function)(void *), void *argument, void *dso);

typedef enum {
    AT_LOAD,
    AT_LAUNCH,
    ON_REQUEST,
} When;

static atomic_bool waits_for_launch;
static When when;
bool fatweld_rt_mends_maps;

// A destructor would run too late, after cudart has shut down.
void fatweld_rt_at_unload(void (*function)(void *unused)) {
    __cxa_atexit(function, NULL, (void *)&__dso_handle);
}

static When when_to_activate(void) {
    const char *setting = getenv("FATWELD_ACTIVATE");
    if (setting && strcmp(setting, "manual") == 0)
        return ON_REQUEST;
    if (setting && strcmp(setting, "load") == 0)
        return AT_LOAD;
    if (setting && *setting)
        fatweld_rt_warn("FATWELD_ACTIVATE=%s is ignored; use load or manual", setting);
    return fatweld_rt_table.flags & TABLE_WAITS_FOR_LAUNCH ? AT_LAUNCH : AT_LOAD;
}

void fatweld_rt_await_launch(void) {
    waits_for_launch = when != ON_REQUEST;
}

static bool is_turned_off(const char *variable) {
    const char *setting = getenv(variable);
    return setting && strcmp(setting, "0") == 0;
}

void fatweld_rt_register(void) {
    when = when_to_activate();
    fatweld_rt_await_launch();
    fatweld_rt_mends_maps =
        (fatweld_rt_table.flags & TABLE_MENDS_MAPS) && !is_turned_off("FATWELD_WHOLE_OBJECTS");
    if (!is_turned_off("FATWELD_BIND"))
        table_each (image, fatweld_rt_table.images)
            fatweld_rt_patch(image);
    fatweld_rt_register_modules();
    // A library waits until it has an object to map, since it cannot be unloaded afterwards.
    Segment own;
    if (fatweld_rt_mends_maps && fatweld_rt_serve_maps &&
        fatweld_rt_find_segment(&fatweld_rt_table, &own) && !*own.file)
        fatweld_rt_serve_maps();
}

void fatweld_rt_start(void) {
    if (when == AT_LOAD)
        fatweld_rt_on_event(TABLE_EVENT_ACTIVATE);
}

static Reach activate(void) {
    fatweld_rt_fill_openmp_cells();
    if (!(fatweld_rt_table.flags & TABLE_GPU_READS_TYPES))
        return REACH_EVERY_GPU;
    int outer_mode = fatweld_rt_cuda_capture_mode(CUDA_CAPTURE_RELAXED);
    Reach reach = fatweld_rt_register_pages();
    if (!fatweld_rt_fill_slots() && reach == REACH_EVERY_GPU)
        reach = REACH_NOT_EVERY_GPU;
    fatweld_rt_cuda_capture_mode(outer_mode);
    return reach;
}

int fatweld_rt_on_event(TableEvent event) {
    bool is_ready = true;
    if (event == TABLE_EVENT_DEVICE_RESET) {
        fatweld_rt_await_launch();
    } else if (event == TABLE_EVENT_NEW_PROCEDURES) {
        fatweld_rt_take_new_procedures();
    } else if (event == TABLE_EVENT_ACTIVATE ||
               (event == TABLE_EVENT_FIRST_LAUNCH && waits_for_launch)) {
        Reach reach = activate();
        is_ready = reach == REACH_EVERY_GPU;
        // A program that finds one GPU busy may choose another, and launch there.
        waits_for_launch = reach == REACH_NO_GPU && when != ON_REQUEST;
    }
    return !is_ready;
}

void fatweld_rt_before_launch(void) {
    if (!waits_for_launch) {
        fatweld_rt_judge_current_gpu();
        return;
    }
    fatweld_rt_broadcast(TABLE_EVENT_FIRST_LAUNCH);
    fatweld_rt_on_event(TABLE_EVENT_FIRST_LAUNCH); // in case a linker script dropped our note
}
