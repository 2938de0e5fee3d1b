// An arena is a doubly linked list of malloc blocks. Each allocation is a block of its own, so that
// it can grow and sanitizers see where it ends.
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The header in front of each allocation.
struct ArenaBlock {
    ArenaBlock *newer, *older;
    void (*release)(void *memory);
    max_align_t memory[];
};

static void link_neighbours(Arena *arena, ArenaBlock *block) {
    if (block->older)
        block->older->newer = block;
    if (block->newer)
        block->newer->older = block;
    else
        arena->newest = block;
}

void *arena_try_alloc(Arena *arena, size_t size) {
    ArenaBlock *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    block->older = arena->newest;
    link_neighbours(arena, block);
    return block->memory;
}

void *arena_own(Arena *arena, size_t size, void (*release)(void *memory)) {
    void *memory = arena_try_alloc(arena, size);
    if (!memory)
        abort();
    arena->newest->release = release;
    return memory;
}

void *arena_alloc(Arena *arena, size_t size) {
    return arena_own(arena, size, NULL);
}

void *arena_resize(Arena *arena, void *memory, size_t size) {
    if (!memory)
        return arena_alloc(arena, size);
    ArenaBlock *block =
        realloc((char *)memory - offsetof(ArenaBlock, memory), sizeof *block + size);
    if (!block)
        abort();
    link_neighbours(arena, block);
    return block->memory;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list args) {
    char *text;
    int length = vasprintf(&text, format, args);
    if (length < 0)
        abort();
    char *copy = arena_strndup(arena, text, (size_t)length);
    free(text);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        if (block->release)
            block->release(block->memory);
        free(block);
    }
}
