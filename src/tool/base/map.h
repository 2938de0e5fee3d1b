// A hash table from strings or pointers to pointers. One starts as {0}, keeps no copy of its
// keys, and takes only one kind of key. It cannot be walked, so its order never reaches output.
#pragma once

#include "base/arena.h"

typedef struct MapEntry MapEntry;

typedef struct {
    MapEntry *entries;
    size_t count, capacity;
} Map;

void map_put(Arena *arena, Map *map, const char *key, const void *value);
void *map_get(const Map *map, const char *key); // null if absent

void map_put_pointer(Arena *arena, Map *map, const void *key, const void *value);
void *map_get_pointer(const Map *map, const void *key);
