// Finds the code for sm_90 in what a program hands to the driver. NVIDIA's tools read fatbins here,
// so that the simulator shares no mistake with fatweld's own reader.
#include "module.h"
#include "tools.h"

#include <elf.h>
#include <glob.h>

enum {
    FATBIN_HEADER_SIZE = 16,
    SM = 90,
    FIRST_ABI_WITH_SM_IN_SECOND_BYTE = 8,
};

static const uint8_t fatbin_magic[] = {0x50, 0xed, 0x55, 0xba};

static Status copy_cubin(Arena *arena, const void *image, Span *cubin) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    unsigned shift = header.e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_SM_IN_SECOND_BYTE ? 8 : 0;
    if (header.e_machine != EM_CUDA || header.e_type != ET_EXEC)
        return CUDA_INVALID_IMAGE;
    if ((header.e_flags >> shift & 0xff) != SM)
        return CUDA_NO_BINARY_FOR_GPU;
    // The caller gives no size, so it is where the last header or section ends.
    uint64_t size = GREATER(header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr),
                            header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, (const char *)image + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS)
            size = GREATER(size, section.sh_offset + section.sh_size);
    }
    *cubin = (Span){.bytes = memcpy(arena_alloc(arena, size), image, size), .size = size};
    return CUDA_OK;
}

// The last of the files that match, or null.
static const char *find_file(Arena *arena, const char *folder, const char *pattern) {
    glob_t found;
    if (glob(arena_printf(arena, "%s/%s", folder, pattern), 0, NULL, &found))
        return NULL;
    const char *path = arena_printf(arena, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return path;
}

static const char *assemble(Arena *arena, const char *folder, const char *ptx) {
    return ptx && run_tool(folder, (const char *[]){"ptxas", "-arch=sm_90", ptx, "-o", "jit", NULL})
               ? find_file(arena, folder, "jit")
               : NULL;
}

static const char *extract(Arena *arena, const char *folder, const char *option,
                           const char *pattern) {
    return run_tool(folder, (const char *[]){"cuobjdump", option, "all", "input", NULL})
               ? find_file(arena, folder, pattern)
               : NULL;
}

Status image_to_cubin(Arena *arena, const void *image, Span *cubin) {
    if (memcmp(image, ELFMAG, SELFMAG) == 0)
        return copy_cubin(arena, image, cubin);
    SCOPED_ARENA(scratch);
    const char *folder = make_work_folder(&scratch), *path;
    const char *input = arena_printf(&scratch, "%s/input", folder);
    if (memcmp(image, fatbin_magic, sizeof fatbin_magic) == 0) {
        uint64_t size;
        memcpy(&size, (const char *)image + FATBIN_HEADER_SIZE - sizeof size, sizeof size);
        write_file(input, image, FATBIN_HEADER_SIZE + size);
        path = extract(&scratch, folder, "-xelf", "*.sm_90*.cubin");
        if (!path)
            path =
                assemble(&scratch, folder, extract(&scratch, folder, "-xptx", "*.sm_[5-9]?.ptx"));
    } else {
        write_file(input, image, strlen(image));
        path = assemble(&scratch, folder, input);
    }
    const char *bytes = path ? read_file(&scratch, path, NULL) : NULL;
    return bytes ? copy_cubin(arena, bytes, cubin) : CUDA_NO_BINARY_FOR_GPU;
}
