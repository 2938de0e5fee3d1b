// Registers the file's device images with libomptarget, and gives each the host's addresses before
// its first launch on a device. No other device is touched.
#include "runtime/kernels/variables.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef int omp_get_default_device_type(void);

void __tgt_register_lib(const OpenmpRegistration *registration);
void __tgt_unregister_lib(const OpenmpRegistration *registration);

typedef struct Loaded Loaded;
struct Loaded {
    LoadedImage image;
    Loaded *next;
};

static _Atomic(Loaded *) loaded;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static void unregister_images(void *unused) {
    (void)unused;
    for (Loaded *item = atomic_exchange(&loaded, NULL), *next; item; item = next) {
        next = item->next;
        fatweld_rt_free_variables(&item->image);
        free(item);
    }
    __tgt_unregister_lib(&fatweld_rt_linked_images.registration);
}

void fatweld_rt_register_images(void) {
    __tgt_register_lib(&fatweld_rt_linked_images.registration);
    fatweld_rt_at_unload(unregister_images);
    fatweld_rt_prepare_variables();
}

// Places that lie side by side, as those of a table do, take one copy.
static bool fill_places(const HostAddresses *addresses, const void **const *places, int device) {
    for (size_t first = 0, end = 0; first<addresses->count; first = end> first ? end : first + 1) {
        for (end = first; end < addresses->count && addresses->items[end] &&
                          places[end] == places[first] + (end - first);)
            end++;
        if (end > first &&
            !fatweld_rt_copy_to((void *)places[first], (const void *)&addresses->items[first],
                                (end - first) * sizeof(TableCell), device))
            return false;
    }
    return true;
}

static bool fill_further_addresses(const LoadedImage *image, const ImageRecord *record) {
    const HostAddresses *addresses = &image->image->in_places;
    if (!addresses->count)
        return true;
    const void ***places = (const void ***)calloc(addresses->count, sizeof *places);
    bool is_filled = places &&
                     fatweld_rt_copy_from((void *)places, (const void *)record->places,
                                          addresses->count * sizeof *places, image->device) &&
                     fill_places(addresses, places, image->device);
    free((void *)places);
    return is_filled;
}

static bool fill(LoadedImage *image) {
    ImageRecord record;
    const void *first = fatweld_rt_on_device(
        (const TableCell *)(fatweld_rt_linked_images.record + 1), image->device);
    if (!fatweld_rt_copy_from(&record, first, sizeof record, image->device))
        return false;
    image->image = &fatweld_rt_linked_images.images[record.number];
    fatweld_rt_check_libraries(&image->image->from_libraries);
    if (image->image->needs.sends)
        record.services = fatweld_rt_start_services(&image->image->needs, image->device);
    const HostAddresses *addresses = &image->image->in_record;
    for (size_t i = 0; i < addresses->count; i++)
        record.addresses[i] = addresses->items[i] ? addresses->items[i] : record.addresses[i];
    fatweld_rt_log("device %d: filled %zu addresses", image->device,
                   (size_t)(addresses->count + image->image->in_places.count));
    return fill_further_addresses(image, &record) &&
           fatweld_rt_copy_to(image->record, &record, sizeof record, image->device);
}

static LoadedImage *find(int device) {
    for (Loaded *item = loaded; item; item = item->next)
        if (item->image.device == device)
            return &item->image;
    return NULL;
}

// Asking for the record's address loads the image.
static LoadedImage *load(int device) {
    LoadedImage image = {device, .record = fatweld_rt_on_device(
                                     (const TableCell *)fatweld_rt_linked_images.record, device)};
    if (!image.record)
        return NULL;
    Loaded *item = malloc(sizeof *item);
    if (!item || !fill(&image)) {
        fatweld_rt_warn("cannot give OpenMP device %d the host's addresses, without which its "
                        "kernels would be wrong",
                        device);
        abort();
    }
    *item = (Loaded){image, loaded};
    loaded = item;
    return &item->image;
}

LoadedImage *fatweld_rt_image_on(int64_t device) {
    int number = device == -1 ? TABLE_FUNCTION(omp_get_default_device)() : (int)device;
    LoadedImage *image = find(number);
    if (image || number < 0 || number >= TABLE_FUNCTION(omp_get_num_devices)())
        return image;
    pthread_mutex_lock(&loading);
    image = find(number);
    image = image ? image : load(number);
    pthread_mutex_unlock(&loading);
    return image;
}
