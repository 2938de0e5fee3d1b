// Roots, what they lead to, and the records of that.
#pragma once

#include "runtime/maps/blocks.h"

// How to find the descriptors in a root's elements: by their type, or else by flang's mapper.
typedef struct {
    const DerivedType *type;
    Mapper *mapper;
    size_t declared_size;      // how much of each element flang's own mapper covers
    const Descriptor *strided; // if the elements have gaps; it lasts only for the construct
    Reason reason;             // this and the next are for the root's own block
    uint32_t grain;
} Shape;

// A descriptor whose data is still to be looked at.
typedef struct {
    Descriptor *descriptor;
    size_t declared_size;
    Reason reason;
    bool is_shallow; // its target has a record of its own
} Lead;

typedef LIST(Lead) Leads;

// A *loose* lead is followed anew for each kernel, and what it leads to stays only for that kernel.
// It is a pointer that flang does not follow, or an allocation that was made after its root was
// mapped: OpenMP gives that to the next construct that maps the root.

// Copies of host bytes: each is a Range, and then its bytes. A holder comes before what it holds.
typedef struct {
    LIST(char) bytes;
    size_t last;         // where the latest starts
    size_t first_unsure; // from here on, a pointer led to them
} Checks;

typedef struct {
    LIST(Claim) claims;
    LIST(Range) descriptors;
    Checks checks;
    Leads loose;
    bool has_late_leads;
} Findings;

typedef struct {
    Range range;
    const DerivedType *type;
    uint32_t walk;  // the latest that came here; 0 if none has
    uint32_t level; // of the hold that a record had on it; 0 if none had
    bool is_allocation;
} Visit;

// The ranges that the walks of one construct have come to, or that their records held before.
typedef struct {
    Visit *visits;
    size_t count, capacity;
    uint32_t walk;  // the number of the latest
    bool lists_all; // and not only those that a walk could come to twice
} Visited;

typedef struct {
    Block *block;
    Range range;
    uint32_t level; // what the record's count was raised to by the clause that brought it
    bool is_allocation;
} Hold;

typedef LIST(Hold) Holds;

typedef struct {
    Node node;
    Shape shape;
    uint32_t count; // of the clauses in force that map this root
    Holds holds;    // the root's own comes first
    Checks checks;
    Leads loose;
    bool has_late_leads; // some of the loose ones are allocations
    uint64_t true_at; // the device's clock, when it was last found true; 0 while it is being made
} Record;

typedef struct {
    Record *record;
    Findings findings;
    Holds old_holds;
} Revision;

// The records that one construct makes or brings up to date.
typedef struct {
    Plan plan;
    LIST(Record *) roots;
    LIST(Revision) revisions;
    Visited visited;
    bool is_walked;
    bool is_for_kernel;
    bool is_for_entry;  // of a data construct, which keeps late allocations until its exit
    bool needs_sending; // what a new root leads to
    bool only_looks;    // a new root gets a record of what is there already
} Review;

typedef LIST(size_t) Offsets;

#pragma GCC visibility push(hidden)

// walk.c
Findings fatweld_rt_walk(Device *device, Visited *visited, Range root, const Shape *shape,
                         bool keeps_to_held);
Findings fatweld_rt_walk_loose(Device *device, Visited *visited, const Leads *leads);
// Adds the range if it is not there. A null type stands for any.
Visit *fatweld_rt_find_visit(Visited *visited, Range range, const DerivedType *type);
bool fatweld_rt_checks_hold(Device *device, const Checks *checks);

// mappers.c. Where a root's first element has its descriptors. Returns the size of an element.
size_t fatweld_rt_find_descriptors(Mapper *mapper, Range root, Offsets *offsets);

// records.c. A review goes through these in order.
Record *fatweld_rt_find_record(Device *device, Range root);
// Finds or makes the root's record, and walks the root unless the record is still true.
Record *fatweld_rt_review_root(Review *review, Range root, const Shape *shape);
// Returns a record, in no tree, of the targets of the roots' loose pointers; or null.
Record *fatweld_rt_review_loose(Review *review);
void fatweld_rt_claim_findings(Review *review);
// Carries out the plan, which the caller then has to end.
void fatweld_rt_finish_review(Review *review);

// Moves the holds that the record's last clause brought into a record of their own; or returns
// null.
Record *fatweld_rt_split_record(Record *record);
// The blocks stay until fatweld_rt_free_record, so that their data can be fetched.
void fatweld_rt_end_record(Device *device, Record *record);
void fatweld_rt_free_record(Device *device, Record *record);

#pragma GCC visibility pop

// Null if it has left the device.
static inline Block *held_block(const Hold *hold) {
    Block *block = hold->block;
    while (block->successor)
        block = block->successor;
    return block->is_gone ? NULL : block;
}
