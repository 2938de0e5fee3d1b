// The heap and the stack of device code. gpu/memory.c and cpu/memory.c each define these.
#pragma once

#include <stddef.h>

// Like malloc, but a failure is a runtime error at that place.
void *__fatweld_allocate(size_t size, const char *file, int line);

// On a GPU, starts each kernel that can reach a recursive procedure.
void __fatweld_note_stack(void);
// Starts each such procedure. The message names it, and goes on with the size of the stack.
void __fatweld_check_stack(const char *message, const char *file, int line);
