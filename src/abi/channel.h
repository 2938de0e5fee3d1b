// How a kernel has the host carry out a statement: PRINT, WRITE, FLUSH, STOP or a runtime error.
//
// A statement travels as a series of parts, which mirror the calls that flang makes for it. The
// host gathers them, and at the last one replays the whole through its own Fortran runtime. So
// formats, units, messages and the exit status are the host's, and two statements never mix. The
// thread waits for the answer, so its output is in order with the host's whenever the launch
// returns, and has reached the unit before the kernel can crash.
//
// On a GPU the parts pass through a ring of slots in pinned host memory. A thread draws a ticket
// from a counter in the GPU's memory, since atomic operations do not span the bus. The ticket
// gives a slot and a lap, and the slot's turn says who may write to it next:
//
//     turn(FREE)      the ticket's holder fills the slot
//     turn(POSTED)    the host reads it, and frees it for the next lap, or answers a PART_END
//     turn(ANSWERED)  the holder reads the answer, and frees the slot for the next lap
//
// The host takes tickets in order. A full ring only makes threads wait, and they cannot deadlock:
// each waits for the host or for an earlier ticket, whose holder is running. A block that has not
// started holds none.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The comments give the use of a part's fields.
typedef enum {
    PART_MORE, // bytes: more for the part before
    PART_END,

    // The first part says what the statement is.
    PART_WRITE_UNIT,     // code: a Form; first: the unit; bytes: the format
    PART_WRITE_VARIABLE, // code: a Form; first, second: the type code and length; bytes: the format
    PART_FLUSH,          // first: the unit
    PART_FLUSH_CALL,     // first: the unit, or -1 for all
    PART_STOP,           // code: STOP_ flags; first: the code; bytes: the text
    PART_EXIT,           // first: the status
    PART_ABORT,
    PART_ERROR, // bytes: the start of the message

    PART_PLACE, // first: the line; bytes: the file

    // Of output.
    PART_HANDLERS,  // code: HANDLES_ flags
    PART_SPECIFIER, // code: a Specifier; first or bytes: its value
    PART_RECORD,    // of a character variable. first: its address; bytes: what it holds
    PART_MESSAGE,   // the variable of IOMSG=, likewise
    PART_SCALAR,    // code: the type code, plus its size times 256; first, second: its bytes
    PART_ARRAY,     // code: the type code; first, second: an element's size and the count; bytes
    PART_TYPE, // of the array that follows. first: its identity; code: 1 if it may be overridden

    // Of an error's message.
    PART_TEXT,           // bytes
    PART_NUMBER,         // code: printf's conversion; first: the value, or a double's bits
    PART_TYPE_NAME,      // first: the type's identity
    PART_PROCEDURE_NAME, // first: the procedure's identity

    // The host's answer to PART_END. bytes go to the address in first; second is for IOSTAT=.
    // While code is 1 there is more to store, and the thread sends PART_END again.
    PART_ANSWER,
} PartKind;

typedef enum {
    FORM_LIST,
    FORM_FORMATTED,
    FORM_UNFORMATTED,
} Form;

enum {
    STOP_IS_ERROR = 1,
    STOP_IS_QUIET = 2,
    STOP_HAS_TEXT = 4,

    HANDLES_IOSTAT = 1,
    HANDLES_ERR = 2,
    HANDLES_IOMSG = 4,
};

// The specifiers of a WRITE, under the names of flang's _FortranAioSet functions.
#define TEXT_SPECIFIERS(X)                                                                         \
    X(Advance) X(Asynchronous) X(Blank) X(Decimal) X(Delim) X(Pad) X(Round) X(Sign)
#define NUMBER_SPECIFIERS(X) X(Pos) X(Rec)
#define SPECIFIER_CONSTANT(name) SPECIFIER_##name,
typedef enum {
    TEXT_SPECIFIERS(SPECIFIER_CONSTANT) NUMBER_SPECIFIERS(SPECIFIER_CONSTANT)
} Specifier;

typedef struct {
    uint32_t kind, code;
    int64_t first, second;
} PartHead;

enum {
    CHANNEL_SLOTS = 4096,
    SLOT_BYTES = 220,
};

typedef struct {
    uint32_t turn;
    uint32_t statement; // a number that the GPU gives it
    PartHead head;
    uint32_t size;
    char bytes[SLOT_BYTES];
} Slot;

typedef enum {
    SLOT_FREE = 0,
    SLOT_POSTED = 1,
    SLOT_ANSWERED = 2,
    SLOT_FREE_AGAIN = CHANNEL_SLOTS, // the next lap's SLOT_FREE
} SlotState;

// Turns wrap round when tickets do.
static inline uint32_t slot_turn(uint32_t ticket, SlotState state) {
    return ticket - ticket % CHANNEL_SLOTS + state;
}

typedef struct Statement Statement;

// The GPU's counter. An image that has it needs a ring.
#define TICKETS_SYMBOL "__fatweld_next_ticket"
// flang's FlushOutputOnCrash, and what takes its place in an image for the CPU device.
#define FLANG_FLUSH_SYMBOL "_ZN7Fortran7runtime2io18FlushOutputOnCrashERKNS0_10TerminatorE"
#define FLUSH_ON_ERROR_SYMBOL "__wrap_" FLANG_FLUSH_SYMBOL

// What an image for a GPU needs of the host.
typedef struct {
    uint32_t sends, uses_heap, recurses;
    uint32_t frames; // if it recurses: the stack that it takes when no function is entered twice
} ImageNeeds;

// What the host gives it on each GPU.
typedef struct {
    Slot *slots;
    uint64_t stack_size; // of each thread
    uint64_t stack_room; // how much of that recursion may take
    uint64_t heap_size;
} HostServices;
