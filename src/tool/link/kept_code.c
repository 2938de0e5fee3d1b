#include "link/kept_code.h"

#include "abi/kept_code.h"
#include "base/file.h"
#include "device/facts.h"
#include "link/image_list.h"

static void add_note(const OffloadImages *codes, Additions *additions) {
    Buffer name = {.arena = additions->arena};
    buffer_add_c_string(&name, KEPT_NOTE_OWNER);
    vec_each (code, codes)
        buffer_printf(&name, "%s ", unit_digest(additions->arena, code->image));
    buffer_add_zeros(&name, 1);
    Object *object = additions->table_object;
    Buffer *note = object_section_contents(
        object, object_add_section(object, KEPT_NOTE_SECTION, SHT_NOTE, SHF_ALLOC, 4));
    buffer_add(note, &(Elf64_Nhdr){.n_namesz = (uint32_t)name.size, .n_type = KEPT_NOTE_TYPE},
               sizeof(Elf64_Nhdr));
    buffer_add_bytes(note, buffer_bytes(&name));
    buffer_add_zeros(note, -name.size % 4);
}

void kept_code_add(const OffloadImages *codes, Additions *additions) {
    if (!codes->count)
        return;
    Object *object = additions->table_object;
    size_t section = object_add_section(object, OFFLOAD_KEPT_SECTION, SHT_PROGBITS, 0, 8);
    vec_each (code, codes)
        offload_write(object_section_contents(object, section), code);
    add_note(codes, additions);
}

static const char *name_for_loader(Arena *arena, const Unit *library) {
    const ElfSection *dynamic = elf_section_of_type(&library->elf, SHT_DYNAMIC),
                     *names =
                         dynamic ? elf_section_at(&library->elf, dynamic->header.sh_link) : NULL;
    ElfTags tags = elf_read_tags(arena, &library->elf);
    vec_each (tag, &tags)
        if (names && tag->d_tag == DT_SONAME)
            return path_base_name(read_string(&(Reader){.bytes = names->bytes}, tag->d_un.d_val));
    return path_base_name(library->file->path);
}

void kept_code_index(Arena *arena, const Unit *library, const OffloadImages *codes, Map *index) {
    const char *name = name_for_loader(arena, library);
    vec_each (code, codes)
        map_put(arena, index, unit_digest(arena, code->image), name);
}

void kept_code_list(TableLayout *list, uint64_t at, const Strings *digests, const Map *index) {
    uint64_t unit = image_list_add_array(list, at, digests->count, sizeof(KeptUnit));
    vec_each (digest, digests) {
        image_list_add_string(list, unit + offsetof(KeptUnit, library), map_get(index, *digest));
        image_list_add_string(list, unit + offsetof(KeptUnit, digest), *digest);
        unit += sizeof(KeptUnit);
    }
}
