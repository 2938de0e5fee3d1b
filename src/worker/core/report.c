// Sends what happens back to the device stage, LLVM's own diagnostics included.
#include "base/timing.h"
#include "device/protocol.h"
#include "worker/core/worker.h"

#include <llvm-c/ErrorHandling.h>
#include <stdio.h>
#include <unistd.h>

// These are global, because LLVM's handler for fatal errors takes no context.
static FILE *report_file;
static const char *current_step = "starting";

void report_json(const char *key, json_t *value) {
    SCOPED_ARENA(arena);
    const char *line = json_line(&arena, json_owned(&arena, json_pack("[so]", key, value)));
    if (!report_file || fprintf(report_file, "%s\n", line) < 0 || fflush(report_file))
        _exit(1);
}

void report(const char *key, const char *text) {
    report_json(key, json_of_exact_text(text));
}

void report_step(Worker *worker, const char *format, ...) {
    va_list args;
    va_start(args, format);
    current_step = arena_vprintf(worker->arena, format, args);
    va_end(args);
    report_json(REPORT_STEP, json_pack("[of]", json_of_exact_text(current_step), timing_now()));
}

static void on_fatal_error(const char *reason) {
    SCOPED_ARENA(arena);
    Strings lines = strings_split(&arena, reason, "\n");
    const char *function = lines.count > 1 ? text_after(*vec_last(&lines), "In function: ") : NULL;
    report(REPORT_ERROR, arena_printf(&arena, "LLVM gave up while %s: %s%s%s", current_step,
                                      lines.count ? lines.items[0] : "", function ? ", in " : "",
                                      function ? function : ""));
    _exit(1);
}

static void on_llvm_diagnostic(LLVMDiagnosticInfoRef info, void *data) {
    Worker *worker = data;
    char *description = LLVMGetDiagInfoDescription(info);
    Strings lines = strings_split(worker->arena, description, "\n");
    const char *message = strings_join(worker->arena, &lines, " ");
    LLVMDisposeMessage(description);
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !worker->llvm_error)
        worker->llvm_error = message;
    else if (LLVMGetDiagInfoSeverity(info) == LLVMDSWarning)
        warn(worker->diag, "while %s: %s", current_step, message);
}

static void on_own_diagnostic(Diag *diag, DiagLevel level, const char *message) {
    (void)diag;
    report(level == DIAG_NOTE ? REPORT_NOTE : REPORT_WARNING, message);
}

void report_open(Worker *worker, const char *path) {
    report_file = fopen(path, "ae");
    worker->diag->listener = on_own_diagnostic;
    LLVMInstallFatalErrorHandler(on_fatal_error);
    LLVMContextSetDiagnosticHandler(worker->context, on_llvm_diagnostic, worker);
}
