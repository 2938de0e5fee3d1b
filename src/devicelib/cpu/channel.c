// The CPU device needs no ring, and sends only what ends the run. The device link leads these calls
// to the host: see worker/fortran/host_calls.c.
#include "devicelib/channel.h"

Statement *fatweld_rt_statement_new(void);
void fatweld_rt_statement_add(Statement *statement, const PartHead *head, const char *bytes,
                              size_t size);
_Noreturn void fatweld_rt_end_run(Statement *statement);

Statement *__fatweld_begin(void) {
    return fatweld_rt_statement_new();
}

void __fatweld_send(Statement *statement, PartKind kind, unsigned code, int64_t first,
                    int64_t second, const void *bytes, size_t size) {
    fatweld_rt_statement_add(statement, &(PartHead){kind, code, first, second}, bytes, size);
}

void __fatweld_end_run(Statement *statement) {
    fatweld_rt_end_run(statement);
}
