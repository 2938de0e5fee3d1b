#include "runtime/maps/lists.h"

#include <sys/mman.h>

// The sizes do not come just before the mappers, which is the sign of a swapped list.
MapList fatweld_rt_new_list(size_t room) {
    char **words = (char **)fatweld_rt_resize(NULL, (6 * room + 1) * sizeof *words);
    return (MapList){0,
                     words,
                     words + room,
                     (int64_t *)(words + 2 * room),
                     (int64_t *)(words + 3 * room),
                     (const char **)(words + 4 * room),
                     (Mapper **)(words + 5 * room)};
}

// For `nowait`, flang 22 copies the arrays into a task, one after the other, and then passes the
// mappers for the sizes and the sizes for the mappers. A size is not the address of any code.
MapList fatweld_rt_unswapped(MapList list) {
    if ((void *)(list.sizes + list.count) != (void *)list.mappers)
        return list;
    int32_t i = 0;
    while (i < list.count && !list.mappers[i])
        i++;
    Segment segment;
    if (i == list.count || (fatweld_rt_find_segment((const void *)list.mappers[i], &segment) &&
                            (segment.protection & PROT_EXEC)))
        return list;
    int64_t *sizes = (int64_t *)list.mappers;
    list.mappers = (Mapper **)list.sizes;
    list.sizes = sizes;
    return list;
}
