// Finds everything in a linked file that points into its fatbin section: data words, dynamic
// symbols and instructions. A wrapper's pointer can be rewritten, so its container may move. Any
// other reference anchors the container to its address. The new section is then laid out around the
// anchored ones, in its old place if it fits, and otherwise at the end of the file.
#include "container/fatbin_wrappers.h"

#include "elf/host_uses.h"
#include "format/fatbin.h"

static int compare_with_container(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const Container *container = ((const Packed *)item)->container;
    if (address < container->address)
        return -1;
    return address - container->address < container->bytes.size ? 0 : 1;
}

static Packed *find(const Repack *repack, uint64_t address) {
    return repack->containers.count
               ? bsearch(&address, repack->containers.items, repack->containers.count,
                         sizeof(Packed), compare_with_container)
               : NULL;
}

// With fixed addresses, a constant does not say whether it is an address or a plain number. Either
// anchors, since a wrong guess would have the program read other bytes.
static void anchor(const Repack *repack, uint64_t address) {
    Packed *packed = find(repack, address);
    if (packed)
        packed->is_anchored = true;
}

static bool is_in_wrapper(const Linked *file, uint64_t word) {
    return (uint32_t)linked_word(file, word - offsetof(FatbinWrapper, container)) ==
           FATBIN_WRAPPER_MAGIC;
}

Addresses fatbin_wrappers_find(Arena *arena, const Linked *file, const ElfSection *section) {
    Addresses words =
        linked_pointers_into(arena, file, section->header.sh_addr, section->bytes.size);
    Addresses found = {0};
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
            vec_push(arena, &repack->pointers, *word);
        else
            anchor(repack, target);
    }
}

void fatbin_wrappers_survey(Arena *arena, Repack *repack, const Addresses *understood) {
    const Catalog *catalog = repack->catalog;
    const ElfSection *section = repack->section;
    survey_pointers(arena, repack, understood);
    vec_each (symbol, &catalog->linked.dynamic_symbols)
        if (symbol->section == section && ELF64_ST_TYPE(symbol->raw.st_info) != STT_SECTION)
            anchor(repack, symbol->raw.st_value);
    Addresses uses = host_uses_find(arena, &catalog->linked, &catalog->file, section);
    vec_each (use, &uses)
        anchor(repack, *use);
}

// How many bytes at the section's start come free, once the containers before the first anchored
// one are moved right up to it.
static uint64_t unneeded_start(const Repack *repack) {
    const Elf64_Shdr *section = &repack->section->header;
    uint64_t alignment =
        section->sh_addralign > FATBIN_ALIGNMENT ? section->sh_addralign : FATBIN_ALIGNMENT;
    uint64_t needed = 0;
    vec_each (packed, &repack->containers) {
        uint64_t offset = packed->container->address - section->sh_addr;
        if (packed->is_anchored)
            return needed < offset ? (offset - needed) / alignment * alignment : 0;
        needed += align_up(packed->contents.size, FATBIN_ALIGNMENT);
    }
    return 0;
}

// Lays the containers out in order, and leaves each one's offset in its address field. `start` is
// the address at which the section will lie: anchored containers then keep their addresses, and the
// result is false if an earlier one runs into them. With a start of 0, all are packed tightly.
static bool lay_out(Arena *arena, Repack *repack, uint64_t start, Pieces *contents) {
    const uint64_t worth_reporting = 1 << 20;
    *contents = (Pieces){0};
    repack->stranded_size = 0;
    vec_each (packed, &repack->containers) {
        packed->address = start && packed->is_anchored ? packed->container->address - start
                                                       : align_up(contents->size, FATBIN_ALIGNMENT);
        if (packed->address < contents->size)
            return false;
        uint64_t gap = packed->address - contents->size;
        repack->stranded_size += gap >= worth_reporting ? gap : 0;
        pieces_add(arena, contents, piece_of_zeros(gap));
        vec_each (piece, &packed->contents.list)
            pieces_add(arena, contents, *piece);
    }
    return true;
}

// Returns the section's new address. In order of preference, it shrinks where it is, grows where it
// is, or moves to the end of the file.
static uint64_t place_section(Arena *arena, Repack *repack, Editor *editor, bool *old_one_stays) {
    const ElfSection *section = repack->section;
    bool has_anchored = false;
    vec_each (packed, &repack->containers)
        has_anchored |= packed->is_anchored;
    uint64_t skipped = unneeded_start(repack), start = section->header.sh_addr + skipped;
    Pieces contents;
    bool may_stay = lay_out(arena, repack, start, &contents) &&
                    !(has_anchored && repack->anchored_have_changed) &&
                    !editor_is_in_the_way(editor, section);
    *old_one_stays = false;
    if (may_stay && skipped + contents.size <= section->bytes.size)
        return editor_shrink_section(editor, section, skipped, contents);
    if (may_stay && !skipped && editor_grow_section(editor, section, contents))
        return start;
    lay_out(arena, repack, 0, &contents);
    *old_one_stays = has_anchored;
    return has_anchored ? editor_supersede_section(editor, section, contents)
                        : editor_replace_section(editor, section, contents);
}

void fatbin_wrappers_repoint(Arena *arena, Repack *repack, Editor *editor) {
    bool old_one_stays;
    uint64_t start = place_section(arena, repack, editor, &old_one_stays);
    Moves moves = {0};
    vec_each (packed, &repack->containers) {
        packed->address += start;
        vec_each (code, &packed->codes)
            code->address += packed->address;
        vec_push(arena, &moves,
                 (Move){packed->container->address, packed->container->bytes.size, packed->address,
                        packed->contents.size});
    }
    vec_each (word, &repack->pointers) {
        const Packed *target = find(repack, linked_target(&repack->catalog->linked, *word));
        editor_set_pointer(editor, *word, (Pointer){.offset = target->address});
    }
    if (!old_one_stays)
        editor_move_symbols(editor, repack->section, &moves);
}

bool fatbin_is_from_device_link(const Catalog *catalog, const Container *container) {
    SCOPED_ARENA(arena);
    Addresses words = linked_pointers_into(&arena, &catalog->linked, container->address, 1);
    vec_each (word, &words) {
        uint64_t start = linked_word(&catalog->linked, *word - offsetof(FatbinWrapper, container));
        if (start == (FATBIN_WRAPPER_MAGIC | (uint64_t)FATBIN_WRAPPER_OF_DEVICE_LINK << 32))
            return true;
    }
    return false;
}
