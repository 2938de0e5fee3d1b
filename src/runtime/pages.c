// Lets the GPU read the host's type info, by registering its pages with CUDA.
//
// This file's own pages are unregistered at unload. Pages that another file supplies stay
// registered, because their owner may come to rely on that, so the owner is kept loaded too.
#include "runtime/cuda.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct Range Range;
struct Range {
    const char *start, *end;
    bool is_own;
    bool is_current; // a device reset may have undone an earlier activation's
    Range *next;
};

static Range *ranges; // that we have registered

static void unregister_own(void *unused) {
    (void)unused;
    Cuda cuda;
    bool is_open = fatweld_rt_cuda_open(&cuda);
    while (ranges) {
        Range *range = ranges;
        if (is_open && range->is_own && cuda.unregister_pages &&
            cuda.unregister_pages((char *)range->start) != CUDA_OK)
            fatweld_rt_cuda_forget_error();
        ranges = range->next;
        free(range);
    }
    if (is_open)
        fatweld_rt_cuda_close(&cuda);
}

static void remember(const char *start, const char *end, const Segment *segment) {
    Segment ours;
    bool is_own = fatweld_rt_find_segment(&fatweld_rt_table, &ours) && ours.file == segment->file;
    if (!is_own && *segment->file && dlopen)
        dlopen(segment->file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (!ranges)
        fatweld_rt_at_unload(unregister_own);
    Range **link = &ranges;
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    if (!*link)
        *link = calloc(1, sizeof **link);
    if (*link)
        **link = (Range){start, end, is_own, .is_current = true, .next = (*link)->next};
}

static bool is_registered(const char *start, const char *end) {
    for (const Range *range = ranges; range; range = range->next)
        if (range->is_current && range->start <= start && end <= range->end)
            return true;
    return false;
}

static bool succeeded(int result) {
    return result == CUDA_OK || result == CUDA_ALREADY_REGISTERED;
}

static bool has_no_gpu(int result) {
    return result == CUDA_NO_DRIVER || result == CUDA_NO_DEVICE || result == CUDA_STUB_LIBRARY;
}

static int call_cuda(const Cuda *cuda, char *start, size_t size, unsigned flags) {
    int result =
        cuda->register_pages(start, size, flags | CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED);
    if (result != CUDA_OK)
        fatweld_rt_cuda_forget_error();
    return result;
}

static int register_pages(const Cuda *cuda, const char *start, const char *end,
                          const Segment *segment) {
    char *pages = (char *)start;
    size_t size = (size_t)(end - start);
    bool is_read_only = !(segment->protection & PROT_WRITE);
    int result = call_cuda(cuda, pages, size, is_read_only ? CUDA_REGISTER_READ_ONLY : 0);
    // Not every GPU takes read-only pages. They need to be writable only while they are pinned.
    if (is_read_only && !succeeded(result) && !has_no_gpu(result) &&
        mprotect(pages, size, segment->protection | PROT_WRITE) == 0) {
        result = call_cuda(cuda, pages, size, 0);
        mprotect(pages,
                 (size_t)((end < segment->protected_end ? end : segment->protected_end) - start),
                 segment->protection);
    }
    if (result == CUDA_OK) {
        fatweld_rt_log("registered %zu bytes of type info at %p", size, (const void *)start);
        remember(start, end, segment);
    }
    return result;
}

static int register_object(const Cuda *cuda, const char *address, size_t size) {
    const char *start = fatweld_rt_page_start(address), *end = fatweld_rt_page_end(address + size);
    Segment segment;
    if (!size || is_registered(start, end) || !fatweld_rt_find_segment(address, &segment))
        return CUDA_OK;
    int result = register_pages(cuda, start, end, &segment);
    // "Already registered" proves only an overlap: another file may have taken some of the pages.
    size_t page_size = fatweld_rt_page_size();
    if (result == CUDA_ALREADY_REGISTERED && (size_t)(end - start) > page_size)
        for (const char *page = start; page < end && succeeded(result); page += page_size)
            result = register_pages(cuda, page, page + page_size, &segment);
    return result;
}

static int register_all(const Cuda *cuda) {
    for (Range *range = ranges; range; range = range->next)
        range->is_current = false;
    const char *types = fatweld_rt_table.types;
    int result = types ? register_object(cuda, types, (size_t)(fatweld_rt_table.types_end - types))
                       : CUDA_OK;
    table_each (object, fatweld_rt_table.objects)
        if (succeeded(result) && object->address)
            result = register_object(cuda, object->address, object->size);
    return result;
}

static bool has_attribute(const Cuda *cuda, int attribute, bool if_unknown) {
    int device, value;
    if (!cuda->get_device || !cuda->get_attribute)
        return if_unknown;
    if (cuda->get_device(&device) == CUDA_OK &&
        cuda->get_attribute(&value, attribute, device) == CUDA_OK)
        return value;
    fatweld_rt_cuda_forget_error();
    return if_unknown;
}

static bool gpu_can_read(const Cuda *cuda, int result) {
    if (has_no_gpu(result)) {
        fatweld_rt_log("no GPU to register type info with (CUDA error %d)", result);
        return false;
    }
    if ((succeeded(result) && has_attribute(cuda, CUDA_ATTRIBUTE_READS_REGISTERED_MEMORY, true)) ||
        has_attribute(cuda, CUDA_ATTRIBUTE_READS_ALL_HOST_MEMORY, false))
        return true;
    static bool has_warned;
    if (!has_warned)
        fatweld_rt_warn(
            "this GPU cannot read the host's type info (registration returned %d), so kernels that "
            "look inside a shared type will fail; relink with -Wl,--fatweld-share-types=none",
            result);
    has_warned = true;
    return false;
}

bool fatweld_rt_register_pages(void) {
    Cuda cuda;
    if (!fatweld_rt_cuda_open(&cuda)) {
        fatweld_rt_log("no GPU to register type info with");
        return false;
    }
    bool is_readable = gpu_can_read(&cuda, register_all(&cuda));
    fatweld_rt_cuda_close(&cuda);
    return is_readable;
}
