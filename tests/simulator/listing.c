// Gets the text of instructions from nvdisasm. That takes half a second and more for each
// instruction, so it sees each distinct encoding only once, and its listings are kept in the folder
// that SIMULATOR_CACHE names.
#include "instruction.h"
#include "tools.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    OPCODE_BITS = 0xfff,
    MOV_OF_NUMBER = 0x802,
    UMOV_OF_NUMBER = 0x882,
    MEANINGFUL_HIGH_BITS = 41, // the rest tell the hardware when to issue the instruction
};

typedef struct {
    uint64_t low, high;
} Encoding;

typedef VEC(Encoding) Encodings;

static Encoding meaning_of(Encoding encoding) {
    encoding.high &= (1UL << MEANINGFUL_HIGH_BITS) - 1;
    return encoding;
}

// The table has room for all, and holds indices plus one.
static uint32_t *find_slot(uint32_t *table, size_t capacity, const Encodings *known,
                           Encoding encoding) {
    Encoding wanted = meaning_of(encoding);
    for (size_t i = XXH3_64bits(&wanted, sizeof wanted);; i++) {
        uint32_t *slot = &table[i % capacity];
        if (!*slot)
            return slot;
        Encoding other = meaning_of(known->items[*slot - 1]);
        if (other.low == wanted.low && other.high == wanted.high)
            return slot;
    }
}

// Addresses are written into these two, and the host's change from run to run. Their forms take
// the number from the encoding, so the listing can do without it and be used again.
static Encoding without_address(Encoding encoding) {
    unsigned opcode = encoding.low & OPCODE_BITS;
    if (opcode == MOV_OF_NUMBER || opcode == UMOV_OF_NUMBER)
        encoding.low = (uint32_t)encoding.low;
    return encoding;
}

static char *disassemble(Arena *arena, const Encodings *encodings) {
    size_t size = encodings->count * sizeof(Encoding);
    const char *folder = getenv("SIMULATOR_CACHE"), *entry = NULL;
    if (folder && *folder) {
        XXH128_hash_t hash = XXH3_128bits(encodings->items, size);
        entry = arena_printf(arena, "%s/%016lx%016lx", folder, hash.high64, hash.low64);
        char *kept = read_file(arena, entry, NULL);
        if (kept)
            return kept;
    }
    SCOPED_ARENA(scratch);
    const char *work = make_work_folder(&scratch);
    write_file(arena_printf(&scratch, "%s/code", work), encodings->items, size);
    if (!run_tool(work, (const char *[]){"nvdisasm", "-b", "SM90", "-raw", "-ndf", "code", NULL}))
        return NULL;
    char *listing = read_file(arena, arena_printf(&scratch, "%s/" TOOL_OUTPUT, work), &size);
    if (entry && listing) {
        const char *unfinished = arena_printf(&scratch, "%s.%d", entry, getpid());
        (void)mkdir(folder, 0777);
        if (write_file(unfinished, listing, size))
            (void)rename(unfinished, entry);
    }
    return listing;
}

// A line is `/*OFFSET*/ TEXT ;`.
static void attach_text(char *listing, Instruction *instructions, size_t count) {
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *text = strstr(line, "/*");
        if (!text)
            continue;
        uint64_t offset = strtoul(text + 2, &text, 16);
        if (offset / INSTRUCTION_SIZE >= count)
            continue;
        text += strspn(text, "*/ \t");
        size_t length = strcspn(text, ";");
        while (length && text[length - 1] == ' ')
            length--;
        text[length] = '\0';
        instructions[offset / INSTRUCTION_SIZE].text = text;
    }
}

Instruction **list_instructions(Arena *arena, const uint8_t *code, size_t count) {
    SCOPED_ARENA(scratch);
    Instruction **placed = arena_array(arena, Instruction *, count);
    Instruction *distinct = arena_array(arena, Instruction, count);
    size_t capacity = 2 * count + 1;
    uint32_t *table = arena_array(&scratch, uint32_t, capacity);
    Encodings encodings;
    encodings.count = 0;
    vec_reserve(&scratch, &encodings, count);
    for (size_t i = 0; i < count; i++) {
        Encoding encoding;
        memcpy(&encoding, code + i * INSTRUCTION_SIZE, sizeof encoding);
        uint32_t *slot = find_slot(table, capacity, &encodings, encoding);
        if (!*slot) {
            distinct[encodings.count] =
                (Instruction){.text = "(not in the listing)",
                              .listed_at = encodings.count * INSTRUCTION_SIZE,
                              .immediate = (uint32_t)(encoding.low >> 32)};
            vec_push(&scratch, &encodings, encoding);
            *slot = (uint32_t)encodings.count;
        }
        placed[i] = &distinct[*slot - 1];
    }
    vec_each (encoding, &encodings)
        *encoding = without_address(*encoding);
    char *listing = disassemble(arena, &encodings);
    if (!listing)
        give_up("nvdisasm could not list the module's code");
    attach_text(listing, distinct, count);
    return placed;
}
