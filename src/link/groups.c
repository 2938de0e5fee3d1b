#include "link/groups.h"

#include "base/map.h"

// Union-find, in which a group's root is its first unit.
static size_t root_of(size_t *parents, size_t unit) {
    while (parents[unit] != unit)
        unit = parents[unit] = parents[parents[unit]];
    return unit;
}

// The map's values point into parents, which gives them their numbers.
static void join_with(size_t *parents, size_t unit, const Map *definers, const Strings *names) {
    vec_each (name, names) {
        const size_t *definer = map_get(definers, *name);
        if (!definer)
            continue;
        size_t a = root_of(parents, unit), b = root_of(parents, (size_t)(definer - parents));
        parents[a > b ? a : b] = a > b ? b : a;
    }
}

static void define(Arena *arena, Map *definers, const Strings *names, const size_t *unit) {
    vec_each (name, names)
        if (!map_get(definers, *name))
            map_put(arena, definers, *name, unit);
}

size_t *groups_find(Arena *arena, const UnitSymbols *units, size_t unit_count,
                    size_t *group_count) {
    SCOPED_ARENA(temporary);
    size_t *parents = arena_array(&temporary, size_t, unit_count);
    Map owners = {0}, offerers = {0};
    for (size_t i = 0; i < unit_count; i++) {
        parents[i] = i;
        vec_each (symbols, &units[i]) {
            define(&temporary, &owners, &(*symbols)->owns, &parents[i]);
            define(&temporary, &offerers, &(*symbols)->offers, &parents[i]);
        }
    }
    for (size_t i = 0; i < unit_count; i++)
        vec_each (symbols, &units[i]) {
            join_with(parents, i, &owners, &(*symbols)->owns);
            join_with(parents, i, &owners, &(*symbols)->offers);
            join_with(parents, i, &owners, &(*symbols)->needs);
            join_with(parents, i, &offerers, &(*symbols)->needs);
        }
    size_t *groups = arena_array(arena, size_t, unit_count);
    *group_count = 0;
    for (size_t i = 0; i < unit_count; i++)
        groups[i] = root_of(parents, i) == i ? (*group_count)++ : groups[root_of(parents, i)];
    return groups;
}
