#include "base/vec.h"

void *vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count == *capacity || !items) {
        *capacity = count ? count * 2 : 4;
        items = arena_resize(arena, items, *capacity * item_size);
    }
    return items;
}
