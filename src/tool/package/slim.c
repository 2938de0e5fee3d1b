// Slims in three passes. The first compiles, chooses and plans each container's parts. The second
// compresses all the parts of the file together, so that threads have enough to share. The third
// lists each container's new contents as pieces of the input and of the spool.
#include "package/slim.h"

#include "package/choice.h"
#include "package/native.h"
#include "package/parts.h"

static const char *number_of(Arena *arena, const Container *container) {
    return arena_printf(arena, "%zu", container->number);
}

// Relocatable code may yet be read by a linker, which takes what it finds.
static bool gives_way_to_stand_in(const Selection *selection, const Container *container,
                                  const Choice *choice) {
    const uint64_t worth_replacing = 2048; // a stand-in is smaller
    const Code *token = choice->token;
    return selection->request->strips && selection->catalog->kind == CATALOG_LINKED &&
           container->format->write_stand_in && !container->is_relocatable &&
           choice->codes.count == 1 && token && token->kind == CODE_CUBIN && !token->is_opaque &&
           !token->is_stand_in && token->stored_size > worth_replacing;
}

static bool has_code_after(const Container *container, CudaVersion driver) {
    vec_each (code, &container->codes)
        if (driver && oldest_driver_for(code, (Bytes){0}).for_code > driver)
            return true;
    return false;
}

static bool plan(const Slimming *slimming, Compiler *compiler, Slimmed *slimmed,
                 PlannedParts *parts) {
    const Container *container = slimmed->packed->container, *added;
    Tally *tally = slimming->tally;
    slimmed->is_rewritten =
        selection_covers(slimming->selection->catalog, container) && !slimmed->packed->is_anchored;
    if (slimmed->packed->is_anchored && container->format->write_part)
        vec_push(slimming->arena, &tally->anchored, number_of(slimming->arena, container));
    if (!slimmed->is_rewritten)
        return true;
    if (!native_compile(compiler, container, &added))
        return false;
    Choice choice = choice_make(slimming->arena, slimming->selection, container, added);
    bool is_uncovered =
        choice.is_uncovered && !container_is_blank(slimming->selection->catalog, container);
    if (is_uncovered)
        vec_push(slimming->arena, &tally->uncovered, number_of(slimming->arena, container));
    size_t compiled = added ? added->codes.count : 0,
           dropped = container->codes.count + compiled - choice.codes.count;
    tally->compiled += compiled;
    tally->dropped += dropped;
    slimmed->is_changed = compiled || dropped;
    tally->serves_driver |=
        compiled && has_code_after(container, slimming->selection->request->driver);
    if (is_uncovered && gives_way_to_stand_in(slimming->selection, container, &choice)) {
        parts_plan_stand_in(slimming->arena, container, choice.token, parts);
        tally->stand_ins++;
    } else {
        parts_plan(slimming->arena, slimming->selection, compiler->table, container, &choice.codes,
                   parts);
    }
    file_forget(&slimming->selection->catalog->file, container->bytes);
    return scratch_may_go_on(slimming->diag);
}

// A cubin that was compiled here lies in another file than the input.
static Piece piece_of_record(const MappedFile *input, Bytes record) {
    return (uintptr_t)record.data - (uintptr_t)input->bytes.data < input->bytes.size
               ? piece_of_file(input, record)
               : piece_of_memory(record);
}

static void add_part(const Slimming *slimming, const PlannedPart *part, Pieces *pieces,
                     Moves *codes) {
    SCOPED_ARENA(temporary);
    const Container *container = part->container;
    const Code *code = part->codes.items[0];
    uint64_t offset =
        part->is_copied ? (uint64_t)(code->stored.data - code->record.data) : part->code_offset;
    uint64_t old_offset = (uintptr_t)code->stored.data - (uintptr_t)container->bytes.data;
    if (code->codec == CODEC_NONE && old_offset < container->bytes.size &&
        (part->is_copied || !container->format->can_compress))
        vec_push(slimming->arena, codes,
                 (Move){container->address + old_offset, code->stored.size, pieces->size + offset,
                        code->stored.size});
    if (!part->is_copied) {
        pieces_add(slimming->arena, pieces, part->written);
        return;
    }
    Records records = part_records(&temporary, part);
    vec_each (record, &records)
        pieces_add(slimming->arena, pieces,
                   piece_of_record(&slimming->selection->catalog->file, *record));
}

// Takes the container's parts off the front of the list.
static void assemble(const Slimming *slimming, Slimmed *slimmed, const PlannedParts *parts,
                     size_t *next) {
    Packed *packed = slimmed->packed;
    const ContainerFormat *format = packed->container->format;
    Tally *tally = slimming->tally;
    Pieces body = {0};
    for (; *next < parts->count && parts->items[*next].container == packed->container; ++*next) {
        const PlannedPart *part = &parts->items[*next];
        add_part(slimming, part, &body, &packed->codes);
        slimmed->is_changed |= !part->is_copied && format->can_compress;
        tally->serves_driver |= part->is_for_driver;
        if (part->zstd_left_for > tally->zstd_left_for)
            tally->zstd_left_for = part->zstd_left_for;
    }
    Bytes head = format->write_head ? format->write_head(slimming->arena, body.size) : (Bytes){0};
    packed->contents = pieces_of(slimming->arena, piece_of_memory(head));
    vec_each (piece, &body.list)
        pieces_add(slimming->arena, &packed->contents, *piece);
    vec_each (code, &packed->codes)
        code->address += head.size;
}

bool slim_containers(const Slimming *slimming, const StoredTable *table, SlimmedList *list) {
    Compiler compiler = {slimming->selection, table,
                         assembler_find(slimming->arena, slimming->scratch),
                         .diag = slimming->diag};
    PlannedParts parts = {0};
    vec_each (slimmed, list)
        if (!plan(slimming, &compiler, slimmed, &parts))
            return false;
    Spool *spool = spool_create(slimming->arena, slimming->scratch, slimming->diag);
    if (!spool || !parts_write(slimming->selection, &parts, spool, slimming->diag))
        return false;
    size_t next = 0;
    vec_each (slimmed, list)
        if (slimmed->is_rewritten)
            assemble(slimming, slimmed, &parts, &next);
    return true;
}
