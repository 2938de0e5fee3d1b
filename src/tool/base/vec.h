// Growable arrays. One starts as {0} and must always grow in the same arena.
#pragma once

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Appends a value. Pointers to earlier items do not survive it.
#define vec_push(arena, vec, ...)                                                                  \
    ((vec)->items =                                                                                \
         vec_make_room(arena, (vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items), \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

// Makes room in an empty array whose final size is known.
#define vec_reserve(arena, vec, size)                                                              \
    ((vec)->items = arena_alloc(arena, ((vec)->capacity = (size)) * sizeof *(vec)->items))

// Visits a pointer to each item.
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->count ? (vec)->items : NULL; item;               \
         item = item + 1 < (vec)->items + (vec)->count ? item + 1 : NULL)

// Keeps the order of the rest.
#define vec_remove(vec, index)                                                                     \
    memmove((vec)->items + (index), (vec)->items + (index) + 1,                                    \
            (--(vec)->count - (index)) * sizeof *(vec)->items)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// A three-way comparison for vec_sort.
#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

__attribute__((returns_nonnull)) void *vec_make_room(Arena *arena, void *items, size_t count,
                                                     size_t *capacity, size_t item_size);
