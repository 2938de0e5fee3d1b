#pragma once

#include "base/diag.h"
#include "base/report.h"

#include <fatweld/fatweld.h>

struct fatweld_context {
    Arena arena; // of the current or last call
    Diag diag;
    fatweld_message_listener *on_message;
    fatweld_progress_listener *on_progress;
    void *data;
};

struct fatweld_report {
    Arena arena;
    Report report;
    const char *text, *json;
};

// Forgets the last call.
Diag *context_begin(fatweld_context *context);

fatweld_report *report_handle_new(void);
// Hands the report to the caller if the call worked and they want it, and otherwise frees it.
fatweld_status report_handle_finish(fatweld_report *report, bool is_done, fatweld_report **wanted);
