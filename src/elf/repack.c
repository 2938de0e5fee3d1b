#include "elf/repack.h"

#include "elf/host_uses.h"

static int compare_with_container(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const Container *container = ((const Packed *)item)->container;
    return address < container->address
               ? -1
               : address - container->address >= container->fatbin.bytes.size;
}

static Packed *find(const Repack *repack, uint64_t address) {
    return repack->containers.count
               ? bsearch(&address, repack->containers.items, repack->containers.count,
                         sizeof(Packed), compare_with_container)
               : NULL;
}

// Many numbers fall somewhere in a large container, but few in its head or on its first entry.
static void pin(const Repack *repack, HostUse use) {
    Packed *packed = find(repack, use.address);
    if (packed &&
        (!use.may_be_number || use.address - packed->container->address <= FATBIN_HEAD_SIZE))
        packed->is_pinned = true;
}

static bool is_in_wrapper(const Linked *file, uint64_t word) {
    return (uint32_t)linked_word(file, word - offsetof(FatbinWrapper, container)) ==
           FATBIN_WRAPPER_MAGIC;
}

Addresses repack_wrapper_words(Arena *arena, const Linked *file, const ElfSection *section) {
    Addresses words =
                  linked_pointers_into(arena, file, section->header.sh_addr, section->bytes.size),
              found = {0};
    vec_each (word, &words)
        if (is_in_wrapper(file, *word))
            vec_push(arena, &found, *word);
    return found;
}

static void survey_pointers(Arena *arena, Repack *repack, const Addresses *understood) {
    const Linked *file = &repack->catalog->linked;
    const ElfSection *section = repack->section;
    Addresses words =
        linked_pointers_into(arena, file, section->header.sh_addr, section->bytes.size);
    vec_each (word, &words) {
        uint64_t target = linked_target(file, *word);
        Packed *packed = find(repack, target);
        if (!packed || addresses_contain(understood, *word))
            continue;
        if (packed->container->address == target && is_in_wrapper(file, *word) &&
            !linked_pointer(file, *word).symbol)
            vec_push(arena, &repack->wrapper_words, *word);
        else
            pin(repack, (HostUse){target, .may_be_number = !linked_relocated_word(file, *word)});
    }
}

Repack repack_survey(Arena *arena, const Catalog *catalog, const ElfSection *section,
                     const Addresses *understood) {
    Repack repack = {.catalog = catalog, .section = section};
    vec_each (entry, &catalog->containers) {
        const Container *container = *entry;
        if (container->section != section)
            continue;
        Piece bytes = piece_of_file(&catalog->file, container->fatbin.bytes);
        vec_push(arena, &repack.containers,
                 (Packed){container, .contents = pieces_of(arena, bytes)});
    }
    if (!repack.containers.count)
        return repack;
    survey_pointers(arena, &repack, understood);
    vec_each (symbol, &catalog->linked.dynamic_symbols)
        if (symbol->section == section && ELF64_ST_TYPE(symbol->raw.st_info) != STT_SECTION)
            pin(&repack, (HostUse){.address = symbol->raw.st_value});
    HostUses uses = host_uses_find(arena, &catalog->linked, &catalog->file, section);
    vec_each (use, &uses)
        pin(&repack, *use);
    return repack;
}

// Puts each container's offset in its address field. False if a pinned one has lost its place.
static bool lay_out(Arena *arena, Repack *repack, bool keeps_pins, Pieces *contents) {
    *contents = (Pieces){0};
    vec_each (packed, &repack->containers) {
        uint64_t old_offset = packed->container->address - repack->section->header.sh_addr;
        packed->address = keeps_pins && packed->is_pinned
                              ? old_offset
                              : align_up(contents->size, FATBIN_ALIGNMENT);
        if (packed->address < contents->size)
            return false;
        pieces_add(arena, contents, piece_of_zeros(packed->address - contents->size));
        vec_each (piece, &packed->contents.list)
            pieces_add(arena, contents, *piece);
    }
    return true;
}

static uint64_t place_section(Arena *arena, Repack *repack, Editor *editor,
                              bool pinned_have_changed, bool *old_one_stays) {
    const ElfSection *section = repack->section;
    bool has_pins = false;
    vec_each (packed, &repack->containers)
        has_pins |= packed->is_pinned;
    Pieces contents;
    bool fits = lay_out(arena, repack, true, &contents) && contents.size <= section->bytes.size &&
                !editor_is_in_the_way(editor, section);
    *old_one_stays = has_pins && (!fits || pinned_have_changed);
    if (!*old_one_stays)
        return editor_replace_section(editor, section, contents);
    lay_out(arena, repack, false, &contents);
    return editor_supersede_section(editor, section, contents);
}

void repack_apply(Arena *arena, Repack *repack, Editor *editor, bool pinned_have_changed) {
    bool old_one_stays;
    uint64_t start = place_section(arena, repack, editor, pinned_have_changed, &old_one_stays);
    Moves moves = {0};
    vec_each (packed, &repack->containers) {
        packed->address += start;
        vec_push(arena, &moves,
                 (Move){packed->container->address, packed->container->fatbin.bytes.size,
                        packed->address, packed->contents.size});
    }
    vec_each (word, &repack->wrapper_words)
        editor_set_pointer(
            editor, *word,
            (Pointer){.offset =
                          find(repack, linked_target(&repack->catalog->linked, *word))->address});
    if (!old_one_stays)
        editor_move_symbols(editor, repack->section, &moves);
}
