// Contexts and reports. A context turns the caller's callbacks into the Diag that a job works with.
#include "api/handles.h"

#include <stdlib.h>

const char *fatweld_version(void) {
    return FATWELD_VERSION;
}

static void *new_zeroed(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

fatweld_context *fatweld_context_new(void) {
    return new_zeroed(sizeof(fatweld_context));
}

void fatweld_context_free(fatweld_context *context) {
    if (context)
        arena_free(&context->arena);
    free(context);
}

const char *fatweld_context_error(const fatweld_context *context) {
    return context->diag.error;
}

void fatweld_context_listen(fatweld_context *context, fatweld_message_listener *on_message,
                            fatweld_progress_listener *on_progress, void *data) {
    context->on_message = on_message;
    context->on_progress = on_progress;
    context->data = data;
}

void fatweld_context_cancel_when(fatweld_context *context, fatweld_cancel_callback *should_cancel,
                                 void *data) {
    context->should_cancel = should_cancel;
    context->cancel_data = data;
}

// One yes is remembered, so that every thread stops whatever the callback says later.
static bool is_cancelled(void *data) {
    fatweld_context *context = data;
    if (!context->is_cancelled && context->should_cancel(context->cancel_data))
        context->is_cancelled = true;
    return context->is_cancelled;
}

static void pass_message(Diag *diag, DiagLevel level, const char *message) {
    fatweld_context *context = diag->listener_data;
    context->on_message(context->data, level == DIAG_NOTE ? FATWELD_NOTE : FATWELD_WARNING,
                        message);
}

static void pass_progress(Diag *diag, const char *what, double fraction) {
    fatweld_context *context = diag->listener_data;
    context->on_progress(context->data, what, fraction);
}

Diag *context_begin(fatweld_context *context) {
    arena_free(&context->arena);
    context->diag = (Diag){.arena = &context->arena,
                           .listener = context->on_message ? pass_message : NULL,
                           .on_progress = context->on_progress ? pass_progress : NULL,
                           .listener_data = context,
                           .is_cancelled = context->should_cancel ? is_cancelled : NULL,
                           .cancel_data = context};
    context->is_cancelled = false;
    return &context->diag;
}

fatweld_report *report_handle_new(void) {
    return new_zeroed(sizeof(fatweld_report));
}

// A job may go on past a failure, such as one refused file in a folder. So a job that is done may
// have left an error recorded, and one that was cancelled may think that it is done.
static fatweld_status settle_status(fatweld_context *context, bool is_done) {
    if (context->is_cancelled) {
        diag_set_error(&context->diag, "cancelled");
        return FATWELD_CANCELLED;
    }
    if (!is_done)
        return FATWELD_REFUSED;
    context->diag.error = NULL;
    return FATWELD_DONE;
}

fatweld_status context_finish(fatweld_context *context, bool is_done, fatweld_report *report,
                              fatweld_report **wanted) {
    fatweld_status status = settle_status(context, is_done);
    if (status == FATWELD_DONE && wanted) {
        report->text = buffer_text(&report->report.text);
        *wanted = report;
    } else {
        fatweld_report_free(report);
    }
    return status;
}

const char *fatweld_report_text(const fatweld_report *report) {
    return report->text;
}

const char *fatweld_report_json(fatweld_report *report) {
    if (!report->json)
        report->json = report_json_text(&report->report);
    return report->json;
}

size_t fatweld_report_finding_count(const fatweld_report *report) {
    return report->report.finding_count;
}

void fatweld_report_free(fatweld_report *report) {
    if (report)
        arena_free(&report->arena);
    free(report);
}
