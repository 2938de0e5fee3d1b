// AArch64 forms an address in two instructions: a page, then an offset. Only a pair within one
// block is certain, and only that is changed. An offset whose base comes from another block is
// paired with every page that this register gets anywhere in the function.
#include "format/aarch64.h"
#include "typeinfo/cpu_scan.h"

typedef VEC(uint64_t) Pages;

typedef struct {
    CpuScan *scan;
    const Extent *code;
    Pages pages[AARCH64_REGISTER_COUNT];
    bool *starts_block; // for each instruction
} Function;

static uint32_t word_at(const Function *function, uint64_t offset) {
    return read_u32(&(Reader){.bytes = function->code->section->bytes}, offset);
}

static Aarch64Instruction decode_at(const Function *function, uint64_t offset) {
    return aarch64_decode(word_at(function, offset),
                          function->code->section->header.sh_addr + offset);
}

static void add_page(Arena *arena, Pages *pages, uint64_t page) {
    vec_each (known, pages)
        if (*known == page)
            return;
    vec_push(arena, pages, page);
}

// Records that the instruction at this offset forms the target address. `load` is the instruction
// that would load from there instead, or 0 if there is none.
static void refer(const Function *function, uint64_t offset, uint64_t target, uint32_t load) {
    const Extent *extent = cpu_scan_refer(function->scan, function->code, target);
    if (!cpu_scan_starts_descriptor(extent, target))
        return;
    bool can_load = load && target == extent_address(extent) && target % sizeof(void *) == 0;
    cpu_scan_turn_into_load(function->scan, function->code, offset,
                            (Bytes){(const uint8_t *)&load, can_load ? sizeof load : 0}, extent);
}

static bool *starts_block(const Function *function, uint64_t at) {
    return &function->starts_block[(at - function->code->start) / AARCH64_INSTRUCTION_SIZE];
}

// The instruction of the same block that gave a register its value. False if there is none.
static bool find_source(const Function *function, uint64_t at, unsigned number,
                        Aarch64Instruction *source) {
    while (!*starts_block(function, at)) {
        at -= AARCH64_INSTRUCTION_SIZE;
        *source = decode_at(function, at);
        if (aarch64_overwrites(word_at(function, at), number))
            return true;
    }
    return false;
}

static void follow_offset(const Function *function, uint64_t at, Aarch64Instruction use) {
    Aarch64Instruction source;
    if (!find_source(function, at, use.base, &source))
        vec_each (page, &function->pages[use.base])
            refer(function, at, *page + use.offset, 0);
    else if (source.kind == AARCH64_PAGE)
        refer(function, at, source.target + use.offset,
              use.kind == AARCH64_ADD_OFFSET ? aarch64_add_to_load(word_at(function, at)) : 0);
}

// A switch adds a table entry to a base and jumps there. A PLT entry jumps through the GOT.
static bool is_local_jump(const Function *function, uint64_t at, unsigned base) {
    Aarch64Instruction source;
    return text_starts_with(function->code->section->name, ".plt") ||
           (find_source(function, at, base, &source) && source.kind == AARCH64_ADD_INDEX);
}

static void follow(const Function *function, uint64_t at) {
    Aarch64Instruction instruction = decode_at(function, at);
    switch (instruction.kind) {
    case AARCH64_ADD_OFFSET:
    case AARCH64_ACCESS:
        follow_offset(function, at, instruction);
        break;
    case AARCH64_ADDRESS:
        refer(function, at, instruction.target, aarch64_address_to_load(word_at(function, at)));
        break;
    case AARCH64_LITERAL:
    case AARCH64_BRANCH:
    case AARCH64_CONDITIONAL_BRANCH:
        refer(function, at, instruction.target, 0);
        break;
    case AARCH64_JUMP_TO_BASE:
    case AARCH64_CALL_BASE:
        function->code->node->calls_indirectly |=
            instruction.kind == AARCH64_CALL_BASE || !is_local_jump(function, at, instruction.base);
        break;
    default:
        break;
    }
}

static void survey(Arena *arena, Function *function, uint64_t at) {
    const Extent *code = function->code;
    Aarch64Instruction instruction = decode_at(function, at);
    uint64_t target = instruction.target - code->section->header.sh_addr;
    bool is_branch =
        instruction.kind == AARCH64_BRANCH || instruction.kind == AARCH64_CONDITIONAL_BRANCH;
    if (instruction.kind == AARCH64_PAGE)
        add_page(arena, &function->pages[instruction.result], instruction.target);
    if (is_branch && target >= code->start && target < code->end)
        *starts_block(function, target) = true;
    // What follows a jump is reached only from elsewhere, perhaps through a table.
    if (instruction.kind == AARCH64_JUMP_TO_BASE ||
        (instruction.kind == AARCH64_BRANCH && !aarch64_overwrites(word_at(function, at), 0)))
        *starts_block(function, at + AARCH64_INSTRUCTION_SIZE) = true;
}

void cpu_scan_aarch64(CpuScan *scan, const Extent *code) {
    if (!code->section->bytes.size)
        return;
    SCOPED_ARENA(arena);
    Function function = {
        .scan = scan,
        .code = code,
        .starts_block =
            arena_array(&arena, bool, (code->end - code->start) / AARCH64_INSTRUCTION_SIZE + 2)};
    function.starts_block[0] = true;
    for (uint64_t at = code->start; at < code->end; at += AARCH64_INSTRUCTION_SIZE)
        survey(&arena, &function, at);
    for (uint64_t at = code->start; at < code->end; at += AARCH64_INSTRUCTION_SIZE)
        follow(&function, at);
}
