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
                           .listener_data = context};
    return &context->diag;
}

fatweld_report *report_handle_new(void) {
    return new_zeroed(sizeof(fatweld_report));
}

fatweld_status report_handle_finish(fatweld_report *report, bool is_done, fatweld_report **wanted) {
    if (is_done && wanted) {
        report->text = buffer_text(&report->report.text);
        *wanted = report;
    } else {
        fatweld_report_free(report);
    }
    return is_done ? FATWELD_DONE : FATWELD_REFUSED;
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
