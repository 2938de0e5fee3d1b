// Lets the GPU read the host's type info, by registering its pages with CUDA.
//
// This file's own section is registered whole, and unregistered at unload. Type info that
// another file supplies is registered page by page. Those pages stay registered, because their
// owner may come to rely on that, so the owner is kept loaded too.
#include "runtime/cuda.h"

#include <stdlib.h>
#include <sys/mman.h>

// For each page of the section: whether a range that we registered starts there.
static bool *starts_range;

static size_t own_page_count(void) {
    return (size_t)(fatweld_rt_table.types_end - fatweld_rt_table.types) / fatweld_rt_page_size();
}

static void unregister_own(void *unused) {
    (void)unused;
    Cuda cuda;
    if (starts_range && fatweld_rt_cuda_open(&cuda)) {
        for (size_t i = 0; i < own_page_count() && cuda.unregister_pages; i++)
            if (starts_range[i] && cuda.unregister_pages((char *)fatweld_rt_table.types +
                                                         i * fatweld_rt_page_size()) != CUDA_OK)
                fatweld_rt_cuda_forget_error();
        fatweld_rt_cuda_close(&cuda);
    }
    free(starts_range);
    starts_range = NULL;
}

static int register_range(const Cuda *cuda, const char *start, size_t size, unsigned flags) {
    int result = cuda->register_pages((char *)start, size,
                                      flags | CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED);
    if (result == CUDA_OK)
        fatweld_rt_log("registered %zu bytes of type info at %p", size, (const void *)start);
    else
        fatweld_rt_cuda_forget_error();
    return result;
}

static int register_own_pages(const Cuda *cuda, size_t first, size_t count) {
    size_t page = fatweld_rt_page_size();
    int result = register_range(cuda, fatweld_rt_table.types + first * page, count * page, 0);
    if (result != CUDA_OK)
        return result;
    if (!starts_range) {
        starts_range = calloc(own_page_count(), sizeof *starts_range);
        fatweld_rt_at_unload(unregister_own);
    }
    if (starts_range)
        starts_range[first] = true;
    return CUDA_OK;
}

static bool succeeded(int result) {
    return result == CUDA_OK || result == CUDA_ALREADY_REGISTERED;
}

static int register_own(const Cuda *cuda) {
    size_t count = own_page_count();
    int result = count ? register_own_pages(cuda, 0, count) : CUDA_OK;
    // "Already registered" proves only an overlap: a library may have taken some of the pages.
    if (result == CUDA_ALREADY_REGISTERED)
        for (size_t i = 0; i < count && succeeded(result); i++)
            result = register_own_pages(cuda, i, 1);
    return result;
}

static int register_foreign(const Cuda *cuda, const TableObject *object, const char **last_page) {
    int result = CUDA_OK;
    for (const char *page = fatweld_rt_page_start(object->address);
         page < object->address + object->size && succeeded(result);
         page += fatweld_rt_page_size()) {
        Segment segment;
        if (page == *last_page || !fatweld_rt_find_segment(object->address, &segment))
            continue;
        *last_page = page;
        result = register_range(cuda, page, fatweld_rt_page_size(),
                                segment.protection & PROT_WRITE ? 0 : CUDA_REGISTER_READ_ONLY);
        if (result == CUDA_OK && *segment.file && dlopen)
            dlopen(segment.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
    return result;
}

static int register_all(const Cuda *cuda) {
    int result = register_own(cuda);
    const char *last_page = NULL;
    table_each(object, fatweld_rt_table.objects) {
        bool is_own = object->address >= fatweld_rt_table.types &&
                      object->address < fatweld_rt_table.types_end;
        if (succeeded(result) && object->address && object->size && !is_own)
            result = register_foreign(cuda, object, &last_page);
    }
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
    if (result == CUDA_NO_DRIVER || result == CUDA_NO_DEVICE || result == CUDA_STUB_LIBRARY) {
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
