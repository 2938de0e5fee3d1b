// Another file's runtime may be the one that stands in for libomptarget (takeover.c), so all of
// this goes through libomptarget's own interface.
#include "runtime/maps/roots.h"

#include "abi/map_labels.h"
#include "runtime/maps/lists.h"
#include "runtime/openmp.h"

#include <inttypes.h>
#include <stdio.h>

#pragma weak snprintf

__tgt_target_data_begin_mapper_type __wrap___tgt_target_data_begin_mapper;
__tgt_target_data_end_mapper_type __wrap___tgt_target_data_end_mapper;

typedef struct {
    char text[sizeof ";;{MR};0;0;;" + LABEL_KEY_DIGITS];
} RootName;

void fatweld_rt_map_roots(void *place, int device, const MapRoot *roots, size_t count,
                          bool is_entry) {
    MapList list = fatweld_rt_new_list(count);
    RootName *names = fatweld_rt_resize(NULL, count * sizeof *names);
    for (size_t i = 0; i < count; i++) {
        Range range = roots[i].range;
        (void)snprintf(names[i].text, sizeof names[i].text, ";;{%c%c%016" PRIxPTR "};0;0;;",
                       LABEL_MAPPER, LABEL_RUNTIME, (uintptr_t)roots[i].type);
        append_entry(&list, (MapEntry){range.begin, range.begin, (int64_t)range_size(range),
                                       roots[i].motion | MAP_IMPLICIT, .name = names[i].text});
    }
    (is_entry ? __wrap___tgt_target_data_begin_mapper
              : __wrap___tgt_target_data_end_mapper)(place, device, LIST_ARGUMENTS(list));
    free((void *)list.bases);
    free(names);
}

static char *address_of(int device, char *byte) {
    return fatweld_rt_on_device((const TableCell *)byte, device);
}

char *fatweld_rt_mapped_byte(int device, Range range) {
    if (range_is_empty(range))
        return NULL;
    if (!fatweld_rt_mends_maps)
        return address_of(device, range.begin)     ? range.begin
               : address_of(device, range.end - 1) ? range.end - 1
                                                   : NULL;
    char *found = NULL;
    __wrap___tgt_target_data_begin_mapper(NULL, device, 1, &found, &range.begin,
                                          &(int64_t){(int64_t)range_size(range)},
                                          &(int64_t){MAP_QUESTION}, NULL, NULL);
    return found;
}

char *fatweld_rt_mapped_address(int device, Range range) {
    char *first = address_of(device, range.begin);
    return first && address_of(device, range.end - 1) == first + range_size(range) - 1 ? first
                                                                                       : NULL;
}
