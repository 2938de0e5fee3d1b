// The device's end of abi/channel.h. gpu/channel.c and cpu/channel.c each define it.
#pragma once

#include "abi/channel.h"

Statement *__fatweld_begin(void);
void __fatweld_send(Statement *statement, PartKind kind, unsigned code, int64_t first,
                    int64_t second, const void *bytes, size_t size);
// Sends a text that ends in a null, or at the limit. A null pointer is an empty text.
void __fatweld_send_text(Statement *statement, PartKind kind, int64_t first, const char *text,
                         size_t limit);
// Ends a statement that ends the run.
_Noreturn void __fatweld_end_run(Statement *statement);
// Ends any other, on a GPU, and returns the value for IOSTAT=.
int __fatweld_end(Statement *statement);
