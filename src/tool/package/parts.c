// Planning groups a container's codes into parts, and decides which parts can be copied from the
// input as they are. Writing compresses the others. If the new bytes turn out no smaller and the
// old would do, the old are copied after all.
#include "package/parts.h"

#include "base/input_limits.h"
#include "base/threads.h"
#include "package/patches.h"

// To load one member of a concatenated entry, the driver decodes those before it too.
#define LARGEST_GROUP ((uint64_t)256 << 20)

// Whether the code must keep its stored bytes. The runtime writes into a patched code where it
// lies, a stand-in is known by them, and fatweld recompresses only cubins and PTX.
static bool is_fixed(const StoredTable *table, const Container *container, const Code *code) {
    return !code->is_concatenated && (code->is_opaque || code->is_stand_in ||
                                      (code->kind != CODE_CUBIN && code->kind != CODE_PTX) ||
                                      patches_find(table, container, code));
}

// Relocatable code in an object has yet to be read by the user's nvlink, and --driver says nothing
// about how old that is.
static bool awaits_device_link(const Selection *selection, const Container *container) {
    return container->is_relocatable && selection->catalog->kind != CATALOG_LINKED;
}

static bool may_stay_concatenated(const Selection *selection) {
    CudaVersion driver = selection->request->driver;
    return selection->codec != CODEC_NONE && (!driver || driver >= CUDA_WITH_CONCATENATION);
}

static unsigned group_number(const Selection *selection, const StoredTable *table,
                             const Container *container, const Code *code) {
    const PackageRequest *request = selection->request;
    bool may_concatenate = request->is_smallest && request->driver >= CUDA_WITH_CONCATENATION &&
                           code->format->group_number;
    if (!may_concatenate || awaits_device_link(selection, container) ||
        is_fixed(table, container, code))
        return 0;
    return code->format->group_number(code);
}

static size_t count_in_record(const Code *first, size_t count, const Code *code) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += first[i].record.data == code->record.data;
    return found;
}

// Whether copying the part's records would give exactly its codes. A concatenated record that has
// lost a member would bring that member back.
static bool has_whole_records(const Selection *selection, const PlannedPart *part) {
    vec_each (code, &part->codes) {
        if (!(*code)->record.size)
            return false;
        if (!(*code)->is_concatenated)
            continue;
        size_t here = 0;
        vec_each (other, &part->codes)
            here += (*other)->record.data == (*code)->record.data;
        if (!may_stay_concatenated(selection) ||
            here <
                count_in_record(part->container->codes.items, part->container->codes.count, *code))
            return false;
    }
    return true;
}

// The codec for a code that is free to change.
static Codec codec_for(const Selection *selection, const Container *container, const Code *code) {
    bool is_new_to_nvlink = selection->codec == CODEC_ZSTD && !selection->request->has_codec &&
                            awaits_device_link(selection, container) &&
                            driver_need_total(oldest_driver_for(code, (Bytes){0})) < CUDA_WITH_ZSTD;
    return is_new_to_nvlink ? CODEC_LZ4 : selection->codec;
}

void parts_plan(Arena *arena, const Selection *selection, const StoredTable *table,
                const Container *container, const Codes *codes, PlannedParts *parts) {
    SCOPED_ARENA(temporary);
    bool *is_planned = arena_array(&temporary, bool, codes->count);
    unsigned *numbers = arena_array(&temporary, unsigned, codes->count);
    for (size_t i = 0; i < codes->count; i++)
        numbers[i] = group_number(selection, table, container, codes->items[i]);
    for (size_t i = 0; i < codes->count; i++) {
        const Code *first = codes->items[i];
        if (is_planned[i])
            continue;
        PlannedPart part = {.container = container};
        vec_push(arena, &part.codes, first);
        uint64_t size = align_up(first->size, sizeof size);
        bool keeps_group =
            !numbers[i] && first->is_concatenated && may_stay_concatenated(selection);
        for (size_t j = i + 1; (numbers[i] || keeps_group) && j < codes->count; j++) {
            const Code *code = codes->items[j];
            uint64_t grown = size + align_up(code->size, sizeof size);
            bool fits = keeps_group ? code->record.data == first->record.data
                                    : grown <= LARGEST_GROUP && part.codes.count < LIMIT_MEMBERS;
            if (is_planned[j] || numbers[j] != numbers[i] || !fits)
                continue;
            vec_push(arena, &part.codes, code);
            is_planned[j] = true;
            size = grown;
        }
        part.may_copy = has_whole_records(selection, &part);
        part.is_copied =
            part.may_copy && (is_fixed(table, container, first) ||
                              (!selection->request->is_smallest &&
                               first->codec == codec_for(selection, container, first)));
        vec_push(arena, parts, part);
    }
}

void parts_plan_stand_in(Arena *arena, const Container *container, const Code *cubin,
                         PlannedParts *parts) {
    PlannedPart part = {container, .becomes_stand_in = true};
    vec_push(arena, &part.codes, cubin);
    vec_push(arena, parts, part);
}

Records part_records(Arena *arena, const PlannedPart *part) {
    Records records = {0};
    vec_each (code, &part->codes) {
        bool is_listed = false;
        vec_each (record, &records)
            is_listed |= record->data == (*code)->record.data;
        if (!is_listed)
            vec_push(arena, &records, (*code)->record);
    }
    return records;
}

typedef struct {
    const Selection *selection;
    Spool *spool;
    Cache cache;
    VEC(PlannedPart *) parts;
} Writing;

// Chooses a part's codec. Going from zstd to LZ4 makes an entry larger, so that is done only if it
// lets the named driver load the entry.
static bool settle_codec(const Selection *selection, PlannedPart *part, Codec *codec, Diag *diag) {
    const PackageRequest *request = selection->request;
    const Code *code = part->codes.items[0];
    *codec = codec_for(selection, part->container, code);
    if (code->codec != CODEC_ZSTD || *codec == CODEC_ZSTD || request->has_codec)
        return true;
    SCOPED_ARENA(arena);
    Bytes decoded;
    if (!code_decode(&arena, selection->catalog, part->container, code, &decoded, diag))
        return false;
    CudaVersion need = oldest_driver_for(code, decoded).for_code;
    if (!request->driver || need > request->driver) {
        *codec = CODEC_ZSTD;
        part->zstd_left_for = need;
    }
    return true;
}

// Whether the part has to be written again, even if that makes it larger.
static bool must_change(const PlannedPart *part, const Packing *packing) {
    vec_each (code, &part->codes)
        if ((*code)->codec != packing->codec && (*code)->codec != CODEC_NONE &&
            !(packing->is_smallest && packing->codec == CODEC_ZSTD))
            return true;
    return !part->may_copy;
}

static bool encode(Arena *arena, PlannedPart *part, Packing packing, Part *written, Diag *diag) {
    const ContainerFormat *format = part->container->format;
    if (part->becomes_stand_in)
        return format->write_stand_in(arena, part->codes.items[0], written, diag);
    uint64_t old_size = 0;
    Records records = part_records(arena, part);
    vec_each (record, &records)
        old_size += record->size;
    if (!format->write_part(arena, &part->codes, &packing, written, diag))
        return false;
    // A concatenated entry that has lost members must not grow. It may have been compressed harder
    // than our default, so try again with the most effort.
    if (part->codes.items[0]->is_concatenated && !packing.is_smallest &&
        packing.codec == part->codes.items[0]->codec && written->bytes.size > old_size) {
        packing.is_smallest = true;
        if (!format->write_part(arena, &part->codes, &packing, written, diag))
            return false;
    }
    part->is_copied = written->bytes.size >= old_size && !must_change(part, &packing);
    return true;
}

static bool write_part(const void *context, size_t index, Diag *diag) {
    SCOPED_ARENA(arena);
    const Writing *writing = context;
    const Catalog *catalog = writing->selection->catalog;
    PlannedPart *part = writing->parts.items[index];
    const Code *first = part->codes.items[0];
    Packing packing = {.is_smallest = writing->selection->request->is_smallest,
                       .cache = writing->cache};
    if (!scratch_may_go_on(diag) || !settle_codec(writing->selection, part, &packing.codec, diag))
        return false;
    part->is_copied = part->may_copy && !packing.is_smallest && first->codec == packing.codec;
    Part written = {0};
    if (!part->is_copied && !encode(&arena, part, packing, &written, diag))
        return fail_in(diag, code_place(&arena, catalog, part->container, first));
    vec_each (code, &part->codes)
        file_forget(&catalog->file, (*code)->stored);
    CudaVersion driver = writing->selection->request->driver;
    part->is_for_driver =
        !part->is_copied && driver && oldest_driver_for(first, (Bytes){0}).for_codec > driver;
    part->code_offset = written.code_offset;
    return part->is_copied || spool_add(writing->spool, written.bytes, &part->written, diag);
}

static uint64_t decoded_size(const PlannedPart *part) {
    uint64_t size = 0;
    vec_each (code, &part->codes)
        size += (*code)->size;
    return size;
}

static int compare_sizes(const void *left, const void *right) {
    const PlannedPart *a = *(PlannedPart *const *)left, *b = *(PlannedPart *const *)right;
    return decoded_size(a) != decoded_size(b) ? ORDER(decoded_size(b), decoded_size(a))
                                              : ORDER(a, b);
}

bool parts_write(const Selection *selection, PlannedParts *parts, Spool *spool, Diag *diag) {
    SCOPED_ARENA(arena);
    Writing writing = {selection, .spool = spool};
    vec_each (part, parts)
        if (!part->is_copied)
            vec_push(&arena, &writing.parts, part);
    bool is_smallest = selection->request->is_smallest;
    if (is_smallest && !cache_open(&arena, &writing.cache, diag))
        return false;
    if (is_smallest) // the largest go first, so that no core is left waiting for one at the end
        vec_sort(&writing.parts, compare_sizes);
    return threads_run_all(&(Tasks){write_part, &writing, writing.parts.count,
                                    is_smallest ? THREADS_ALL : THREADS_FEW,
                                    selection->catalog->name},
                           diag);
}
