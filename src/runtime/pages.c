// Lets the GPU read the host's type info, by registering its pages with CUDA.
//
// This file's own pages are unregistered at unload. Pages that another file supplies stay
// registered, because their owner may come to rely on that, so the owner is kept loaded too.
#include "runtime/cuda.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct {
    const char *start, *end;
    const char *object; // on them; their first byte may belong to no segment
} Pages;

typedef struct Registration Registration;
struct Registration {
    const char *start;
    Registration *next;
};

static _Atomic(Registration *) own_registrations;
static atomic_int registration_result;
static _Atomic(GpuSet) judged_gpus; // since the last registration

static void unregister_own(void *unused) {
    (void)unused;
    Cuda cuda;
    bool is_open = fatweld_rt_cuda_open(&cuda, CUDA_TO_UNREGISTER);
    for (Registration *own = atomic_exchange(&own_registrations, NULL), *next; own; own = next) {
        if (is_open && cuda.unregister_pages &&
            cuda.unregister_pages((char *)own->start) != CUDA_OK)
            fatweld_rt_cuda_forget_error();
        next = own->next;
        free(own);
    }
    if (is_open)
        fatweld_rt_cuda_close(&cuda);
}

static void remember_own(const char *start) {
    Registration *first = own_registrations;
    for (const Registration *own = first; own; own = own->next)
        if (own->start == start) // again, after a device reset
            return;
    Registration *added = calloc(1, sizeof *added);
    if (!added)
        return;
    do
        *added = (Registration){start, first};
    while (!atomic_compare_exchange_weak(&own_registrations, &first, added));
    if (!first)
        fatweld_rt_at_unload(unregister_own);
}

static void remember(const char *start, const Segment *segment) {
    Segment ours;
    if (fatweld_rt_find_segment(&fatweld_rt_table, &ours) && ours.file == segment->file)
        remember_own(start);
    else if (*segment->file && dlopen)
        dlopen(segment->file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static bool succeeded(int result) {
    return result == CUDA_OK || result == CUDA_ALREADY_REGISTERED;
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
    // Not every GPU takes read-only pages. They need to be writable only while they are registered.
    if (is_read_only && !succeeded(result) && !fatweld_rt_cuda_means_no_gpu(result) &&
        mprotect(pages, size, segment->protection | PROT_WRITE) == 0) {
        result = call_cuda(cuda, pages, size, 0);
        mprotect(pages,
                 (size_t)((end < segment->protected_end ? end : segment->protected_end) - start),
                 segment->protection);
    }
    if (result == CUDA_OK) {
        fatweld_rt_log("registered %zu bytes of type info at %p", size, (const void *)start);
        remember(start, segment);
    }
    return result;
}

static int register_run(const Cuda *cuda, Pages run, const Segment *segment) {
    int result = register_pages(cuda, run.start, run.end, segment);
    // "Already registered" proves only an overlap: another file may have taken some of the pages.
    size_t page_size = fatweld_rt_page_size();
    if (result == CUDA_ALREADY_REGISTERED && (size_t)(run.end - run.start) > page_size)
        for (const char *page = run.start; page < run.end && succeeded(result); page += page_size)
            result = register_pages(cuda, page, page + page_size, segment);
    return result;
}

static Pages pages_of(const char *address, size_t size) {
    return (Pages){fatweld_rt_page_start(address), fatweld_rt_page_end(address + size), address};
}

static int compare_pages(const void *left, const void *right) {
    const Pages *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

// The list has room for each of the table's objects, and for the file's own section.
static size_t list_pages(Pages *list) {
    const char *types = fatweld_rt_table.types, *types_end = fatweld_rt_table.types_end;
    size_t count = 0;
    if (types != types_end)
        list[count++] = pages_of(types, (size_t)(types_end - types));
    table_each (object, fatweld_rt_table.objects)
        if (object->address && object->size &&
            !(object->address >= types && object->address < types_end))
            list[count++] = pages_of(object->address, object->size);
    qsort(list, count, sizeof *list, compare_pages);
    return count;
}

// Pages that overlap, or that touch inside one segment, are registered in one call.
static int register_all(const Cuda *cuda) {
    Pages *list = calloc(fatweld_rt_table.objects.count + 1, sizeof *list);
    int result = list ? CUDA_OK : CUDA_OUT_OF_MEMORY;
    for (size_t i = 0, count = list ? list_pages(list) : 0; i < count && succeeded(result);) {
        Pages run = list[i++];
        Segment segment;
        if (!fatweld_rt_find_segment(run.object, &segment))
            continue;
        for (; i < count && (list[i].start < run.end ||
                             (list[i].start == run.end && run.end < segment.protected_end));
             i++)
            run.end = list[i].end > run.end ? list[i].end : run.end;
        result = register_run(cuda, run, &segment);
    }
    free(list);
    return result;
}

// One registration serves every GPU, but each says for itself whether it can read the pages.
static bool all_can_read(const Cuda *cuda, GpuSet gpus) {
    static _Atomic(GpuSet) named_gpus;
    int result = registration_result;
    GpuSet blind = gpus;
    if (succeeded(result))
        blind &=
            ~fatweld_rt_cuda_gpus_with(cuda, blind, CUDA_ATTRIBUTE_READS_REGISTERED_MEMORY, true);
    blind &= ~fatweld_rt_cuda_gpus_with(cuda, blind, CUDA_ATTRIBUTE_READS_ALL_HOST_MEMORY, false);
    for (GpuSet left = blind & ~atomic_fetch_or(&named_gpus, blind); left; left &= left - 1)
        fatweld_rt_warn(
            "GPU %d cannot read the host's type info (registration returned %d), so kernels that "
            "look inside a shared type will fail; relink with -Wl,--fatweld-share-types=none",
            __builtin_ctzll(left), result);
    judged_gpus |= gpus;
    return !blind;
}

void fatweld_rt_judge_current_gpu(void) {
    Cuda cudart = fatweld_rt_cudart();
    GpuSet added = judged_gpus ? fatweld_rt_cuda_current_gpu(&cudart) & ~judged_gpus : 0;
    if (added)
        all_can_read(&cudart, added);
}

// libomptarget has no device if offloading is turned off, or if no image suits the GPU.
static bool is_gpu_unused(void) {
    return (fatweld_rt_table.flags & TABLE_GPU_IS_OPENMPS) && TABLE_FUNCTION(omp_get_num_devices) &&
           TABLE_FUNCTION(omp_get_num_devices)() == 0;
}

Reach fatweld_rt_register_pages(void) {
    Cuda cuda;
    judged_gpus = 0;
    if (is_gpu_unused() || !fatweld_rt_cuda_open(&cuda, CUDA_TO_REGISTER)) {
        fatweld_rt_log("no GPU to register type info with");
        return REACH_NO_GPU;
    }
    Reach reach = REACH_NO_GPU;
    int result = registration_result = register_all(&cuda);
    if (fatweld_rt_cuda_means_no_gpu(result)) {
        fatweld_rt_log("no GPU to register type info with (CUDA error %d)", result);
    } else {
        GpuSet gpus = fatweld_rt_cuda_gpus_in_use(&cuda);
        // If CUDA does not say which GPU is in use, it is the first.
        reach = all_can_read(&cuda, gpus ? gpus : 1) ? REACH_EVERY_GPU : REACH_NOT_EVERY_GPU;
    }
    fatweld_rt_cuda_close(&cuda);
    return reach;
}
