// Tells what kind of file it has by its first bytes, and hands each ELF file in it to find.c. Pages
// of the file are given back as soon as they have been read, so that memory stays small for a
// library of any size.
#include "container/catalog.h"

#include "container/format.h"
#include "format/bitcode.h"

#include <ar.h>

static bool add_host(Search *search, Catalog *catalog, HostFile host) {
    vec_push(search->arena, &catalog->hosts, host);
    search->member = host.member ? host.member->name : NULL;
    return find_in_sections(search, &host.elf, NULL);
}

static bool add_object(Search *search, Catalog *catalog, Bytes bytes, ArchiveMember *member) {
    HostFile host = {.member = member};
    return elf_read(search->arena, bytes, &host.elf, search->diag) &&
           add_host(search, catalog, host);
}

static bool add_archive(Search *search, Catalog *catalog) {
    if (!archive_read(search->arena, catalog->file.path, catalog->file.bytes, &catalog->archive,
                      search->diag))
        return false;
    vec_each (member, &catalog->archive) {
        if (member->name && elf_is_64bit_little_endian(member->bytes) &&
            !add_object(search, catalog, member->bytes, member))
            return fail_in(search->diag, member->name);
        file_forget(&catalog->file, member->bytes);
    }
    return true;
}

bool catalog_knows_kind(Bytes file) {
    return format_of_file(file) || bytes_start_with(file, ARMAG) ||
           elf_is_64bit_little_endian(file);
}

bool catalog_may_know_kind(Bytes start) {
    return bitcode_has_magic(start) || bytes_start_with(start, ZSTD_FRAME_START) ||
           catalog_knows_kind(start);
}

static bool add_all(Search *search, Catalog *catalog) {
    Bytes bytes = catalog->file.bytes;
    const ContainerFormat *format = format_of_file(bytes);
    if (format)
        return find_in_bytes(search, format, NULL, bytes);
    if (archive_has_magic(bytes)) {
        catalog->kind = CATALOG_ARCHIVE;
        return add_archive(search, catalog);
    }
    if (linked_has_magic(bytes)) {
        catalog->kind = CATALOG_LINKED;
        return linked_read(search->arena, bytes, &catalog->linked, search->diag) &&
               add_host(search, catalog, (HostFile){.elf = catalog->linked.elf});
    }
    catalog->kind = CATALOG_OBJECT;
    return bytes_start_with(bytes, ELFMAG)
               ? add_object(search, catalog, bytes, NULL)
               : fail(search->diag, "not an object, an archive, a linked file or a fatbin");
}

bool catalog_open(Arena *arena, const char *path, const char *name, Catalog *catalog, Diag *diag) {
    *catalog = (Catalog){.name = name};
    if (!file_map(arena, path, &catalog->file, diag))
        return false;
    Search search = {arena, diag, .file = &catalog->file};
    bool is_read = add_all(&search, catalog) || fail_in(diag, name);
    catalog->containers = search.found;
    file_forget(&catalog->file, catalog->file.bytes);
    return is_read;
}

void catalog_add_loose(Arena *arena, Catalog *catalog) {
    if (catalog->has_loose)
        return;
    Search search = {arena, .file = &catalog->file, .found = catalog->containers};
    vec_each (host, &catalog->hosts) {
        search.member = host->member ? host->member->name : NULL;
        vec_each (section, &host->elf.sections)
            if (linked_holds_data(section) && !format_of_section(section))
                find_in_data(&search, section);
    }
    catalog->containers = search.found;
    catalog->has_loose = true;
}

bool catalog_is_debug_only(const Catalog *catalog) {
    vec_each (section, &catalog->linked.elf.sections)
        if ((linked_is_device_section(section) || text_equal(section->name, ".text")) &&
            section->header.sh_type == SHT_NOBITS)
            return true;
    return false;
}

const char *code_unshareable_title(const Code *code) {
    if (!code->format->can_share_types)
        return code->format->title;
    return code->target.vendor == VENDOR_AMD ? "AMD OpenMP images"
           : code->kind == CODE_TILE_IR      ? "Tile IR entries"
                                             : NULL;
}

Strings catalog_list_unshareable(Arena *arena, const Catalog *catalog) {
    Strings titles = {0};
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes)
            if (code_unshareable_title(code))
                strings_add_new(arena, &titles, code_unshareable_title(code));
    return titles;
}

typedef struct {
    const MappedFile *file;
    Bytes part;
} Visit;

static void leave(void *visit) {
    file_forget(((Visit *)visit)->file, ((Visit *)visit)->part);
}

bool code_decode(Arena *arena, const Catalog *catalog, const Container *container, const Code *code,
                 Bytes *bytes, Diag *diag) {
    *(Visit *)arena_own(arena, sizeof(Visit), leave) = (Visit){&catalog->file, code->stored};
    return code_decode_bytes(arena, code, bytes, diag) ||
           fail_in(diag, code_place(arena, catalog, container, code));
}

bool code_read_contents(Arena *arena, const Catalog *catalog, const Container *container,
                        const Code *code, Contents *contents, Diag *diag) {
    Bytes bytes;
    return code_decode(arena, catalog, container, code, &bytes, diag) &&
           (contents_read(arena, bytes, contents, diag) ||
            fail_in(diag, code_place(arena, catalog, container, code)));
}

bool container_is_blank(const Catalog *catalog, const Container *container) {
    const uint64_t largest_blank = 16 << 10; // which spares decoding nearly every other entry
    vec_each (code, &container->codes)
        if (code->size > largest_blank || code->is_stand_in)
            return false;
    vec_each (code, &container->codes) {
        SCOPED_ARENA(arena);
        Bytes bytes;
        if (!code_decode(&arena, catalog, container, code, &bytes, &(Diag){.arena = &arena}) ||
            !contents_are_empty(bytes))
            return false;
    }
    return container->codes.count != 0;
}

// A file has one list of OpenMP images, which needs no number.
const char *container_place(Arena *arena, const Catalog *catalog, const Container *container) {
    const char *file = container->member
                           ? arena_printf(arena, "%s(%s)", catalog->name, container->member)
                           : catalog->name;
    return container->format == &offload_format
               ? file
               : arena_printf(arena, "%s: container %zu", file, container->number);
}

const char *code_place(Arena *arena, const Catalog *catalog, const Container *container,
                       const Code *code) {
    return arena_printf(arena, "%s: %s", container_place(arena, catalog, container),
                        code_name(arena, code));
}
