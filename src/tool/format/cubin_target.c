// Reads a cubin's GPU from e_flags, whose layout depends on the ELF ABI version. Newer cubins say
// in their .nv.compat section whether they are for one chip only.
#include "format/cubin_target.h"

enum {
    // Up to this ABI version, the GPU's number is the lowest byte of e_flags. In the next version
    // it is the second byte.
    OLD_ABI = 7,
    OLD_FLAG_THIS_CHIP = 0x800,
    NEW_FLAG_THIS_CHIP = 0x8,
};

// A record is a format, an attribute, and then a value, or a size and that many bytes.
enum {
    RECORD_SIZE = 4,
    FORMAT_SIZED = 4,
    ATTRIBUTE_THIS_CHIP = 9,
};

bool cubin_compat_is_for_one_chip(Bytes records) {
    Reader reader = {.bytes = records};
    for (size_t at = 0; at < records.size; at += RECORD_SIZE) {
        if (read_u8(&reader, at) == FORMAT_SIZED)
            at += read_u16(&reader, at + 2);
        else if (read_u8(&reader, at + 1) == ATTRIBUTE_THIS_CHIP)
            return read_u8(&reader, at + 2) != 0;
    }
    return false;
}

Arch cubin_target(const ElfFile *cubin) {
    unsigned abi = cubin->header.e_ident[EI_ABIVERSION], flags = cubin->header.e_flags;
    if (abi <= OLD_ABI)
        return (Arch){flags & 0xff, flags & OLD_FLAG_THIS_CHIP ? 'a' : 0};
    if (abi > OLD_ABI + 1)
        return (Arch){0};
    const ElfSection *compat = elf_section_named(cubin, ".nv.compat");
    bool is_for_one_chip =
        (flags & NEW_FLAG_THIS_CHIP) || (compat && cubin_compat_is_for_one_chip(compat->bytes));
    return (Arch){flags >> 8 & 0xff, is_for_one_chip ? 'a' : 0};
}
