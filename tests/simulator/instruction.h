// Instructions, and the forms that say which are known and what each does.
//
// To add an instruction, add a line to the table at the end of integer.c, floating.c, access.c or
// control.c, and a function if none fits. A modifier that changes the result also needs a line in
// decode.c. Then give it a use in oracle/generate or oracle/mathematics.cu.
#pragma once

#include "simulator.h"

typedef struct Thread Thread;
typedef struct Warp Warp;
typedef struct Instruction Instruction;
typedef uint32_t Lanes; // a bit for each thread of a warp

// Each thread has one array for all kinds of register. It even has the warp's uniform registers to
// itself, which is the same thing, since ptxas puts only values there that all threads agree on.
enum {
    ZERO = 255, // RZ and URZ, as wide as any operand; also an operand that is absent
    UNIFORM = ZERO + 4,
    PREDICATE = UNIFORM + 64,
    UNIFORM_PREDICATE = PREDICATE + 8,
    CONVERGENCE = UNIFORM_PREDICATE + 8, // B0 to B15
    ALWAYS = CONVERGENCE + 16,           // PT and UPT
    DISCARD,                             // takes what is written to RZ or PT
    REGISTER_COUNT = DISCARD + 4,
};

enum {
    INSTRUCTION_SIZE = 16,
    MAX_OPERANDS = 8,
};

// Its value is the register plus the number, of which one is zero, except in an address.
typedef struct {
    uint64_t number;
    uint16_t reg;
    uint16_t uniform;  // an address's second register
    uint8_t part;      // a constant's bank, or the lowest bit of the chosen part of a register
    uint8_t high_part; // the same for the upper of two halves
    bool is_negated, is_inverted, is_absolute;
    bool is_narrow; // a 32-bit register in a 64-bit address
} Operand;

typedef struct {
    // The name with the modifiers that it must have, and those that it may have.
    const char *name, *modifiers;
    // A letter for each operand:
    //   D  a register to write        Q  a predicate to write      q  the same, or nothing
    //   v  a register or a number     n  the same, with - or ~     p  a predicate, with !
    //   f  a float, with - or ||      d  a double, likewise        e  a v whose number is encoded
    //   y  a register, with .Bn       h  a register, with .Hn_Hn   z  RZ, with -
    //   m  an address                 c  a constant                s  a special register
    //   l  a label                    b  a convergence barrier     P  all predicates
    //   H  two halves: an h, or two numbers                        _  nothing, which is 0 or false
    const char *operands;
    void (*run)(Warp *warp, Lanes lanes, Instruction *instruction);
    bool steers; // whether it reads or changes where a thread is, or makes it wait
} Form;

// clang-format off
#define EACH_FLAG(X)                                                                               \
    X(ADD) X(ALL) X(AND) X(ANY) X(CAS) X(CAST) X(DEC) X(EX) X(EXCH) X(FTZ) X(HI) X(INC) X(L)       \
    X(MAX) X(MIN) X(NTZ) X(OR) X(POPC) X(SAT) X(SH) X(SUM) X(SX32) X(W) X(WIDE) X(XOR) X(ARV)      \
    X(BFLY) X(DOWN) X(UP) X(G) X(S) X(COS) X(EX2) X(LG2) X(RCP) X(RSQ) X(SIN) X(SQRT) X(TANH)      \
    X(RCP64H) X(RSQ64H) X(CLEAR) X(COLLECTIVE) X(EXCLUSIVE) X(RELU) X(STRONG) X(CONV)
// clang-format on

typedef enum {
#define DECLARE_FLAG(name) FLAG_##name,
    EACH_FLAG(DECLARE_FLAG)
#undef DECLARE_FLAG
} Flag;

#define HAS(instruction, name) ((bool)((instruction)->flags >> FLAG_##name & 1))

// A comparison is the set of outcomes for which it holds.
enum {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    IS_UNORDERED = 8,
};

typedef enum {
    SR_TID_X,
    SR_TID_Y,
    SR_TID_Z,
    SR_CTAID_X,
    SR_CTAID_Y,
    SR_CTAID_Z,
    SR_LANEID,
    SR_EQMASK,
    SR_LTMASK,
    SR_LEMASK,
    SR_GTMASK,
    SR_GEMASK,
    SR_VIRTID,
    SR_SWINHI,
    SR_LMEMHIOFF,
    SR_CLOCK,
    SR_CLOCKHI,
    SR_ZERO,
} SpecialRegister;

// One for each distinct encoding in a module.
struct Instruction {
    const Form *form; // null until it is decoded
    Operand guard;
    Operand operands[MAX_OPERANDS];
    uint64_t flags;
    int rounding;           // as in fenv.h
    uint32_t region_hint;   // for memory_find
    uint8_t size;           // in bytes, of its integers or of what it moves
    uint8_t float_sizes[2]; // of the floating types that it names, in order; or zero
    uint8_t comparison;
    uint8_t shift;               // .B1 and the like, in bits
    int8_t scale;                // .M2, .D2 and the like, as a power of two
    bool is_signed, is_unsigned; // neither, if it names no integer type
    // What it is decoded from.
    const char *text;
    uint64_t listed_at; // the address that the text's labels are relative to
    uint32_t immediate;
};

// Each ends with a form that has no name.
extern const Form integer_forms[], floating_forms[], access_forms[], control_forms[];

// Returns the instruction for each place in the code, with its text but not yet decoded.
Instruction **list_instructions(Arena *arena, const uint8_t *code, size_t count);
// False if no form fits.
bool decode(Instruction *instruction);
