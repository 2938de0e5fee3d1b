// Open addressing with linear probing, in an array whose size is a power of two. Nothing is ever
// removed, so a search can stop at the first free entry.
#include "base/map.h"

#include "base/text.h"

#include <string.h>
#include <xxhash.h>

struct MapEntry {
    const void *key; // null in a free entry
    uint64_t hash;
    const void *value;
};

typedef enum {
    KEY_POINTER,
    KEY_STRING,
} KeyKind;

static uint64_t hash_key(KeyKind kind, const void *key) {
    return kind == KEY_STRING ? XXH3_64bits(key, strlen(key)) : XXH3_64bits(&key, sizeof key);
}

static MapEntry *find(const Map *map, KeyKind kind, const void *key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || entry->key == key ||
            (kind == KEY_STRING && entry->hash == hash && text_equal(entry->key, key)))
            return entry;
    }
}

static void grow(Arena *arena, Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 4 : 16;
    map->entries = arena_array(arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *find(map, KEY_POINTER, old.entries[i].key, old.entries[i].hash) = old.entries[i];
}

static void put(Arena *arena, Map *map, KeyKind kind, const void *key, const void *value) {
    if (map->count * 2 >= map->capacity)
        grow(arena, map);
    uint64_t hash = hash_key(kind, key);
    MapEntry *entry = find(map, kind, key, hash);
    map->count += !entry->key;
    *entry = (MapEntry){key, hash, value};
}

static void *get(const Map *map, KeyKind kind, const void *key) {
    return map->count ? (void *)find(map, kind, key, hash_key(kind, key))->value : NULL;
}

void map_put(Arena *arena, Map *map, const char *key, const void *value) {
    put(arena, map, KEY_STRING, key, value);
}

void *map_get(const Map *map, const char *key) {
    return get(map, KEY_STRING, key);
}

void map_put_pointer(Arena *arena, Map *map, const void *key, const void *value) {
    put(arena, map, KEY_POINTER, key, value);
}

void *map_get_pointer(const Map *map, const void *key) {
    return get(map, KEY_POINTER, key);
}
