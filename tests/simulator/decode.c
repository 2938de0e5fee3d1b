// Matches a line such as `@!P0 IADD3.X R0, P1, ~R2, 0x1, RZ, P0, !PT` with a form. The form must
// account for every modifier and every character of every operand.
#include "instruction.h"

#include <ctype.h>
#include <fenv.h>

enum {
    MAX_WORDS = 12,
};

typedef struct {
    const char *items[MAX_WORDS];
    size_t count;
} Words;

static Words split(Arena *arena, const char *text, const char *separators) {
    Words words = {0};
    char *rest = arena_strndup(arena, text, strlen(text));
    for (char *word; words.count < MAX_WORDS && (word = strsep(&rest, separators));)
        if (*word)
            words.items[words.count++] = word;
    return words;
}

static int position_in(const Words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return (int)i;
    return -1;
}

typedef struct {
    const char *name;
    int value;
} Meaning;

#define LOOK_UP(table, word, result) look_up(table, COUNT_OF(table), word, result)

static bool look_up(const Meaning *table, size_t count, const char *word, int *result) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(table[i].name, word) == 0) {
            *result = table[i].value;
            return true;
        }
    return false;
}

// clang-format off
#define NAME_FLAG(name) {#name, FLAG_##name},
static const Meaning flags[] = {EACH_FLAG(NAME_FLAG)};
static const Meaning comparisons[] = {
    {"F", 0}, {"LT", 1}, {"EQ", 2}, {"LE", 3}, {"GT", 4}, {"NE", 5}, {"GE", 6}, {"NUM", 7},
    {"NAN", 8}, {"LTU", 9}, {"EQU", 10}, {"LEU", 11}, {"GTU", 12}, {"NEU", 13}, {"GEU", 14}, {"T", 15},
};
static const Meaning roundings[] = {
    {"RM", FE_DOWNWARD}, {"RP", FE_UPWARD}, {"RZ", FE_TOWARDZERO},
    {"FLOOR", FE_DOWNWARD}, {"CEIL", FE_UPWARD}, {"TRUNC", FE_TOWARDZERO},
};
static const Meaning sizes[] = {
    {"U8", 1}, {"S8", 1}, {"U16", 2}, {"S16", 2}, {"U32", 4}, {"S32", 4}, {"U64", 8}, {"S64", 8},
    {"64", 8}, {"128", 16}, {"16x2", 2}, {"U16x2", 2}, {"S16x2", 2},
};
static const Meaning float_sizes[] = {{"F16", 2}, {"F32", 4}, {"F64", 8}};
static const Meaning scales[] = {{"D8", -3}, {"D4", -2}, {"D2", -1}, {"M2", 1}, {"M4", 2}, {"M8", 3}};
static const Meaning bytes[] = {{"B0", 0}, {"B1", 8}, {"B2", 16}, {"B3", 24}};
static const Meaning halves[] = {{"H0_H0", 0}, {"H1_H1", 16}, {"H0", 0}, {"H1", 16}};
static const Meaning special_registers[] = {
    {"SR_TID.X", SR_TID_X}, {"SR_TID.Y", SR_TID_Y}, {"SR_TID.Z", SR_TID_Z},
    {"SR_CTAID.X", SR_CTAID_X}, {"SR_CTAID.Y", SR_CTAID_Y}, {"SR_CTAID.Z", SR_CTAID_Z},
    {"SR_LANEID", SR_LANEID}, {"SR_EQMASK", SR_EQMASK}, {"SR_LTMASK", SR_LTMASK},
    {"SR_LEMASK", SR_LEMASK}, {"SR_GTMASK", SR_GTMASK}, {"SR_GEMASK", SR_GEMASK},
    {"SR_VIRTID", SR_VIRTID}, {"SR_SWINHI", SR_SWINHI}, {"SR_LMEMHIOFF", SR_LMEMHIOFF},
    {"SR_CLOCKLO", SR_CLOCK}, {"SR_CLOCKHI", SR_CLOCKHI},
    {"SR_GLOBALTIMERLO", SR_CLOCK}, {"SR_GLOBALTIMERHI", SR_CLOCKHI},
    {"SRZ", SR_ZERO}, {"SR_CgaCtaId", SR_ZERO}, {"SR_VIRTUALSMID", SR_ZERO},
};
// clang-format on

// A modifier that is in no table has no effect here, such as one that chooses a cache.
static void apply_modifier(Instruction *instruction, const char *name) {
    int value;
    if (LOOK_UP(flags, name, &value))
        instruction->flags |= 1UL << value;
    else if (LOOK_UP(comparisons, name, &value))
        instruction->comparison = (uint8_t)value;
    else if (LOOK_UP(roundings, name, &value))
        instruction->rounding = value;
    else if (LOOK_UP(float_sizes, name, &value))
        instruction->float_sizes[instruction->float_sizes[0] != 0] = (uint8_t)value;
    else if (LOOK_UP(scales, name, &value))
        instruction->scale = (int8_t)value;
    else if (LOOK_UP(bytes, name, &value))
        instruction->shift = (uint8_t)value;
    else if (LOOK_UP(sizes, name, &value)) {
        instruction->size = (uint8_t)value;
        instruction->is_signed = *name == 'S';
        instruction->is_unsigned = *name == 'U';
    }
}

// These move past what they recognise, and otherwise leave the text alone.

static bool take(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

static bool take_numbered(const char **text, const char *prefix, unsigned first, uint16_t *reg) {
    const char *digits = *text;
    if (!take(&digits, prefix) || !isdigit((unsigned char)*digits))
        return false;
    *reg = (uint16_t)(first + strtoul(digits, (char **)text, 10));
    return true;
}

static bool take_register(const char **text, uint16_t *reg) {
    bool is_found = take(text, "RZ") || take(text, "URZ") || take_numbered(text, "R", 0, reg) ||
                    take_numbered(text, "UR", UNIFORM, reg);
    take(text, ".reuse");
    return is_found;
}

static bool take_predicate(const char **text, uint16_t *reg) {
    if (!take(text, "PT") && !take(text, "UPT"))
        return take_numbered(text, "P", PREDICATE, reg) ||
               take_numbered(text, "UP", UNIFORM_PREDICATE, reg);
    *reg = ALWAYS;
    return true;
}

static bool take_number(const char **text, uint64_t *number) {
    if (strncmp(*text + (**text == '-'), "0x", 2) != 0)
        return false;
    *number = strtoul(*text, (char **)text, 16);
    return true;
}

static bool take_part(const char **text, const Meaning *parts, size_t count, Operand *operand) {
    int bit;
    if (**text == '.' && look_up(parts, count, *text + 1, &bit)) {
        operand->part = (uint8_t)bit;
        *text += strlen(*text);
    }
    return true;
}

// [R2.64+UR4+0x10], with any of the three.
static bool take_address(const char **text, Operand *operand) {
    if (!take(text, "["))
        return false;
    bool is_uniform = **text == 'U';
    if (!is_uniform && take_register(text, &operand->reg)) {
        operand->is_narrow = !take(text, ".64") && take(text, ".U32");
        take(text, "+");
    }
    if (take_register(text, &operand->uniform))
        take(text, "+");
    take_number(text, &operand->number);
    return take(text, "]");
}

// A descriptor only chooses how the access is cached.
static bool skip_descriptor(const char **text) {
    uint16_t unused;
    return !take(text, "desc[") || (take_register(text, &unused) && take(text, "]"));
}

static bool take_constant(const char **text, Operand *operand) {
    uint64_t bank;
    if (!take(text, "c[") || !take_number(text, &bank) || !take(text, "]"))
        return false;
    operand->part = (uint8_t)bank;
    return take_address(text, operand);
}

// The listing does not give a NaN's bits, so a number is taken from the encoding.
static bool take_float(const char **text, Operand *operand, uint64_t encoded) {
    if (!strchr(*text, 'R')) {
        operand->number = encoded;
        *text += strspn(*text, "+-.0123456789eINFQSA");
        return true;
    }
    operand->is_negated = take(text, "-");
    operand->is_absolute = take(text, "|");
    bool is_found = take_register(text, &operand->reg) && take(text, "|") == operand->is_absolute;
    take(text, ".reuse");
    return is_found;
}

static bool take_operand(const char **text, char kind, const Instruction *instruction,
                         Operand *operand) {
    int special;
    switch (kind) {
    case 'D':
        return take_register(text, &operand->reg);
    case 'p':
        operand->is_inverted = take(text, "!");
        return take_predicate(text, &operand->reg);
    case 'Q':
    case 'q':
        return take_predicate(text, &operand->reg);
    case 'n':
        if (take_number(text, &operand->number))
            return true;
        operand->is_negated = take(text, "-");
        operand->is_inverted = take(text, "~");
        return take_register(text, &operand->reg);
    case 'v':
        return take_register(text, &operand->reg) || take_number(text, &operand->number);
    case 'e':
        if (!take_number(text, &operand->number))
            return take_register(text, &operand->reg);
        operand->number = instruction->immediate;
        return true;
    case 'f':
        return take_float(text, operand, instruction->immediate);
    case 'd':
        return take_float(text, operand, (uint64_t)instruction->immediate << 32);
    case 'y':
        return take_register(text, &operand->reg) &&
               take_part(text, bytes, COUNT_OF(bytes), operand);
    case 'h':
        return strchr(*text, 'R') && take_float(text, operand, 0) &&
               take_part(text, halves, COUNT_OF(halves), operand);
    case 'H':
        operand->high_part = strstr(*text, ".H0_H0") ? 0 : 16;
        return take_float(text, operand, instruction->immediate) &&
               take_part(text, halves, COUNT_OF(halves), operand);
    case 'z':
        return take(text, "-RZ") || take(text, "RZ");
    case 'm':
        return skip_descriptor(text) && take_address(text, operand);
    case 'c':
        return take_constant(text, operand);
    case 's':
        if (!LOOK_UP(special_registers, *text, &special))
            return false;
        operand->number = (uint64_t)special;
        *text += strlen(*text);
        return true;
    case 'l': // becomes the distance from the next instruction
        if (!take_number(text, &operand->number))
            return false;
        operand->number -= instruction->listed_at + INSTRUCTION_SIZE;
        return true;
    case 'b':
        return take_numbered(text, "B", CONVERGENCE, &operand->reg);
    case 'P':
        operand->reg = take(text, "U") ? UNIFORM_PREDICATE : PREDICATE;
        return take(text, "PR");
    default:
        give_up("a form has the operand '%c'", kind);
    }
}

static const Operand absent = {.reg = ZERO, .uniform = ZERO};

static bool read_operand(const char *text, char kind, const Instruction *instruction,
                         Operand *operand) {
    *operand = absent;
    return take_operand(&text, kind, instruction, operand) && !*text;
}

static bool read_operands(const Form *form, const char *const *texts, size_t count,
                          Instruction *instruction) {
    size_t used = 0;
    for (size_t i = 0; form->operands[i]; i++) {
        char kind = form->operands[i];
        Operand *operand = &instruction->operands[i];
        if (kind != '_' && used < count && read_operand(texts[used], kind, instruction, operand))
            used += kind == 'H' && !strchr(texts[used], 'R') ? 2 : 1;
        else if (kind == '_' || kind == 'q')
            *operand = absent;
        else
            return false;
        if (strchr("DQq", kind) && (operand->reg == ZERO || operand->reg == ALWAYS))
            operand->reg = DISCARD;
    }
    return used == count;
}

static bool has_name(const Form *form, const char *base, const Words *name) {
    size_t length = strlen(base);
    if (strncmp(form->name, base, length) != 0 || strcspn(form->name, ".") != length)
        return false;
    SCOPED_ARENA(arena);
    Words required = split(&arena, form->name, ".");
    for (size_t i = 1; i < required.count; i++)
        if (position_in(name, required.items[i]) < 0)
            return false;
    const char *optional = arena_printf(&arena, " %s ", form->modifiers);
    for (size_t i = 1; i < name->count; i++)
        if (position_in(&required, name->items[i]) < 0 &&
            !strstr(optional, arena_printf(&arena, " %s ", name->items[i])))
            return false;
    return true;
}

static const Form *find_form(const char *base, const Words *name, const char *const *operands,
                             size_t count, Instruction *instruction) {
    const Form *tables[] = {integer_forms, floating_forms, access_forms, control_forms};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Form *form = tables[i]; form->name; form++)
            if (*form->name == *base && has_name(form, base, name) &&
                read_operands(form, operands, count, instruction))
                return form;
    return NULL;
}

bool decode(Instruction *instruction) {
    SCOPED_ARENA(arena);
    Words words = split(&arena, instruction->text, ", ");
    size_t first = words.count && *words.items[0] == '@';
    if (first == words.count ||
        !read_operand(first ? words.items[0] + 1 : "PT", 'p', instruction, &instruction->guard))
        return false;
    Words name = split(&arena, words.items[first], ".");
    if (!name.count)
        return false;
    // An instruction on uniform registers is the ordinary one with a U in front.
    const char *base = name.items[0] + (*name.items[0] == 'U');
    instruction->form =
        find_form(base, &name, &words.items[first + 1], words.count - first - 1, instruction);
    instruction->size = sizeof(uint32_t);
    instruction->rounding = FE_TONEAREST;
    for (size_t i = 1; instruction->form && i < name.count; i++)
        apply_modifier(instruction, name.items[i]);
    return instruction->form;
}
