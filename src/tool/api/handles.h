// What lies behind the public header's two opaque types, for the calls in jobs.c.
#pragma once

#include "base/diag.h"
#include "base/report.h"

#include <fatweld/fatweld.h>
#include <stdatomic.h>

struct fatweld_context {
    Arena arena; // of the current or last call
    Diag diag;
    fatweld_message_listener *on_message;
    fatweld_progress_listener *on_progress;
    void *data;
    fatweld_cancel_callback *should_cancel;
    void *cancel_data;
    atomic_bool is_cancelled; // should_cancel has said so during this call
};

struct fatweld_report {
    Arena arena;
    Report report;
    const char *text, *json;
};

// Forgets the last call, and returns the Diag for a new one.
Diag *context_begin(fatweld_context *context);

fatweld_report *report_handle_new(void);

// Ends a call that got as far as its job, and returns its status. The report goes to the caller if
// the job is done and they want it, and is otherwise freed.
fatweld_status context_finish(fatweld_context *context, bool is_done, fatweld_report *report,
                              fatweld_report **wanted);
