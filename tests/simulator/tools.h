// Running NVIDIA's tools, which read and write only files.
#pragma once

#include "simulator.h"

#define TOOL_OUTPUT "output"

// A temporary folder that goes with the arena.
const char *make_work_folder(Arena *arena);
// Runs a program from PATH in the folder, with its standard output in TOOL_OUTPUT there. Its
// messages are shown only if it fails.
bool run_tool(const char *folder, const char *const *args);

// With a NUL after its end; or null. The size may be null.
char *read_file(Arena *arena, const char *path, size_t *size);
bool write_file(const char *path, const void *bytes, size_t size);
