// Writes the images into the link's own object, in the form that clang gives them, with the list by
// which the runtime registers and fills them (abi/device_link.h).
#include "link/openmp_link.h"

#include "abi/device_link.h"
#include "device/facts.h"
#include "device/protocol.h"
#include "format/cubin.h"
#include "link/image_list.h"
#include "link/kept_code.h"
#include "link/openmp_variables.h"

#define IMAGES_SYMBOL "fatweld_rt_openmp_images"
#define RECORD_SYMBOL "fatweld_rt_image_record"

enum {
    SHT_LLVM_OFFLOADING = 0x6fff4c0b,
};

typedef struct {
    Additions *additions;
    const Units *taken;
    TableLayout list;
    Map local_names; // what each internal procedure has been named
} Writing;

static void point_at_entries(Writing *writing, uint64_t at) {
    image_list_point(&writing->list, at, POINTER_TO_BOUND, "__start_" OFFLOAD_ENTRIES_SECTION, 0);
    image_list_point(&writing->list, at + sizeof(void *), POINTER_TO_BOUND,
                     "__stop_" OFFLOAD_ENTRIES_SECTION, 0);
}

// An internal procedure's symbol is local to its object, so it gets a second name there.
static const char *host_symbol(Writing *writing, const char *name) {
    bool is_internal = text_starts_with(name, "_Q") && strchr(name, 'F') && strchr(name, 'P');
    if (!is_internal || map_get(&writing->local_names, name))
        return is_internal ? map_get(&writing->local_names, name) : name;
    const char *found = name;
    vec_each (unit, writing->taken)
        vec_each (symbol, &(*unit)->symbols)
            if (symbol->section && ELF64_ST_BIND(symbol->raw.st_info) == STB_LOCAL &&
                text_equal(symbol->name, name))
                found = additions_name_place(writing->additions, *unit, symbol->section,
                                             symbol->raw.st_value);
    map_put(writing->additions->arena, &writing->local_names, name, found);
    return found;
}

static void add_addresses(Writing *writing, uint64_t at, const Strings *symbols) {
    uint64_t cell = image_list_add_array(&writing->list, at, symbols->count, sizeof(TableCell));
    vec_each (symbol, symbols) {
        image_list_point(&writing->list, cell, POINTER_TO_OPTIONAL, host_symbol(writing, *symbol),
                         0);
        cell += sizeof(TableCell);
    }
}

static void describe_image(Writing *writing, uint64_t at, const DevlinkImage *image) {
    const Strings *named = &image->result.image_needs;
    ImageNeeds needs = {.sends = strings_contain(named, NEED_CHANNEL),
                        .uses_heap = strings_contain(named, NEED_HEAP),
                        .recurses = strings_contain(named, NEED_STACK)};
    if (named->count)
        strings_add_new(writing->additions->arena, &writing->additions->runtime_files,
                        "services.o");
    needs.frames = needs.recurses ? cubin_stack_frames(image->offload.image) : 0;
    buffer_overwrite(&writing->list.bytes, at + offsetof(LinkedImage, needs), &needs, sizeof needs);
    add_addresses(writing, at + offsetof(LinkedImage, in_record),
                  &image->result.addresses_in_record);
    add_addresses(writing, at + offsetof(LinkedImage, in_places),
                  &image->result.addresses_in_places);
    openmp_variables_add(&writing->list, at + offsetof(LinkedImage, variables), &image->result);
}

static void add_entry(Writing *writing, TableLayout *entries, const char *name, uint64_t offset,
                      uint64_t size, uint32_t flags) {
    OffloadEntry entry = {.version = OFFLOAD_ENTRY_VERSION,
                          .offload_kind = OFFLOAD_ENTRY_OPENMP,
                          .flags = flags,
                          .size = size};
    uint64_t at = buffer_add(&entries->bytes, &entry, sizeof entry);
    vec_push(entries->bytes.arena, &entries->pointers,
             (TablePointer){at + offsetof(OffloadEntry, address), POINTER_TO_OWN, RECORD_SYMBOL,
                            offset});
    vec_push(entries->bytes.arena, &entries->pointers,
             (TablePointer){at + offsetof(OffloadEntry, name), POINTER_TO_OWN, LINKED_IMAGES_SYMBOL,
                            buffer_add_c_string(&writing->list.bytes, name)});
}

// Returns the offload entries.
static TableLayout lay_out_record(Writing *writing) {
    Object *object = writing->additions->table_object;
    size_t record = object_add_section(object, ".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8);
    buffer_add_zeros(object_section_contents(object, record), sizeof(ImageRecord) + sizeof(void *));
    additions_define(object, RECORD_SYMBOL, record);
    additions_define(object, LINK_GUARD_SYMBOL, record);
    image_list_point(&writing->list, offsetof(LinkedImages, record), POINTER_TO_OWN, RECORD_SYMBOL,
                     0);

    TableLayout entries = {.bytes.arena = writing->additions->arena};
    add_entry(writing, &entries, IMAGE_RECORD_SYMBOL, 0, sizeof(ImageRecord), 0);
    add_entry(writing, &entries, FIRST_RECORD_SYMBOL, sizeof(ImageRecord), sizeof(void *),
              OFFLOAD_ENTRY_INDIRECT);
    return entries;
}

static bool plan_image(Weld *weld, const DevlinkImage *image, uint64_t offset, OpenmpCells *cells) {
    PlanImage planned;
    if (!weld_openmp_image(weld, &image->offload, cells, &planned))
        return false;
    planned.symbol = IMAGES_SYMBOL;
    planned.offset = offset;
    if (planned.edits.count)
        vec_push(weld->arena, &weld->plan.images, planned);
    return true;
}

bool openmp_link_add(const OpenmpLink *link, const Units *taken, Weld *weld, Additions *additions) {
    Object *object = additions->table_object;
    kept_code_add(&link->kept, additions);
    size_t count = link->images.count;
    if (!count)
        return true;
    if (link->replaced)
        link->replaced->edited = object_new(additions->arena, object_machine(object));
    Writing writing = {additions, taken, .list.bytes.arena = additions->arena};
    buffer_add(&writing.list.bytes,
               &(LinkedImages){LINKED_IMAGES_VERSION, .registration.image_count = (uint32_t)count},
               sizeof(LinkedImages));
    point_at_entries(&writing, offsetof(LinkedImages, registration.entries));
    uint64_t registered =
                 image_list_add_items(&writing.list, offsetof(LinkedImages, registration.images),
                                      count * sizeof(OpenmpImage)),
             described = image_list_add_items(&writing.list, offsetof(LinkedImages, images),
                                              count * sizeof(LinkedImage));
    size_t section = object_add_section(object, OFFLOAD_SECTION, SHT_LLVM_OFFLOADING, SHF_ALLOC, 8);
    OpenmpCells cells = {0};
    vec_each (image, &link->images) {
        uint64_t start = offload_write(object_section_contents(object, section), &image->offload);
        image_list_point(&writing.list, registered + offsetof(OpenmpImage, start), POINTER_TO_OWN,
                         IMAGES_SYMBOL, start);
        image_list_point(&writing.list, registered + offsetof(OpenmpImage, end), POINTER_TO_OWN,
                         IMAGES_SYMBOL, start + image->offload.image.size);
        point_at_entries(&writing, registered + offsetof(OpenmpImage, entries));
        describe_image(&writing, described, image);
        kept_code_list(&writing.list, described + offsetof(LinkedImage, from_libraries),
                       &image->result.library_units, &link->libraries);
        if (!plan_image(weld, image, start, &cells))
            return false;
        registered += sizeof(OpenmpImage);
        described += sizeof(LinkedImage);
    }
    weld_openmp_cells(weld, &cells);
    additions_define(object, IMAGES_SYMBOL, section);
    TableLayout entry = lay_out_record(&writing);
    additions_add_layout(additions, LINKED_IMAGES_SYMBOL, &writing.list);
    additions_add_entries(additions, &entry);
    additions_add_constructor(object, "fatweld_rt_register_images", ".init_array.00101");
    vec_push(additions->arena, &additions->runtime_files, "kernels.o");
    weld->plan.has_linked_images = true;
    return true;
}
