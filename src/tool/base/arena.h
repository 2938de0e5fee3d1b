// An arena owns memory and other resources, and releases them together, newest first.
// Running out of memory aborts; sizes that come from input are checked before they get here.
#pragma once

#include <stdarg.h>
#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

// Starts as {0}.
typedef struct {
    ArenaBlock *newest;
} Arena;

// Declares an arena that is freed when its scope ends.
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) Arena name = {0}

#define arena_new(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define arena_array(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))

// Returns zeroed memory.
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);

// Like arena_alloc, but null if there is not that much memory. Use it for a size that input
// declares.
void *arena_try_alloc(Arena *arena, size_t size);

// Like arena_alloc, and calls release on the memory before freeing it.
__attribute__((returns_nonnull)) void *arena_own(Arena *arena, size_t size,
                                                 void (*release)(void *memory));

// Like realloc. The memory must be null or belong to this arena.
__attribute__((returns_nonnull)) void *arena_resize(Arena *arena, void *memory, size_t size);

__attribute__((returns_nonnull)) char *arena_strndup(Arena *arena, const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 2, 3))) char *arena_printf(Arena *arena,
                                                                          const char *format, ...);
__attribute__((returns_nonnull, format(printf, 2, 0))) char *
arena_vprintf(Arena *arena, const char *format, va_list args);

void arena_free(Arena *arena);
