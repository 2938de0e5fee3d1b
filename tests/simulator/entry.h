// What every entry point of the driver starts with.
#pragma once

#include "simulator.h"

#define EXPORT __attribute__((visibility("default")))

// Counts the call, and holds the one lock until the function returns.
#define ENTER                                                                                      \
    static CallCount this_call = {__func__};                                                       \
    __attribute__((cleanup(leave_driver), unused)) bool is_inside = enter_driver(&this_call)

// The same for a call that needs a current context with no fault. It declares `device`.
#define ENTER_CONTEXT                                                                              \
    ENTER;                                                                                         \
    Device *device;                                                                                \
    Status context_status = current_device(&device);                                               \
    if (context_status)                                                                            \
    return context_status

bool enter_driver(CallCount *call);
void leave_driver(const bool *is_inside);
Status current_device(Device **device);
