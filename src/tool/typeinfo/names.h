// The names that flang gives to type info, and the names that fatweld derives from them.
//
// Type info is `_Q<scopes>E`, then `X<infix>X` or `.<infix>.`, then the rest:
// _QMshapesEXdtXcircle is the descriptor (infix dt) of type circle in module shapes.
#pragma once

#include "base/text.h"

#define TYPE_INFO_SECTION "__nv_type_info"

typedef enum {
    TYPE_INFO_NONE,
    TYPE_INFO_DESCRIPTOR,
    TYPE_INFO_BINDINGS,
    TYPE_INFO_SPECIAL_BINDINGS, // finalisers, assignment, I/O
    TYPE_INFO_PROCEDURE_POINTERS,
    TYPE_INFO_OTHER,
} TypeInfoKind;

TypeInfoKind type_info_kind(const char *symbol);

// A quick test: false means that no descriptor is named in these bytes.
bool may_name_descriptor(Bytes bytes);
bool may_name_type_info(Bytes bytes);

// One spelling for all flang versions, and one that PTX allows: X for a dot, $ for a minus.
const char *portable_name(Arena *arena, const char *symbol);

// Whether type info belongs to one of flang's own modules.
bool type_is_built_in(const char *symbol);

// As a programmer would say it: shapes::circle.
const char *fortran_type_name(Arena *arena, const char *descriptor);
const char *fortran_procedure_name(Arena *arena, const char *symbol);

// The descriptor of a type, from the name that flang gives the type itself: _QMshapesTcircle.
const char *descriptor_of_type(Arena *arena, const char *type);

// The pointer through which a unit's device code finds the host's copy of a symbol.
const char *slot_name(Arena *arena, const char *symbol, const char *unit_tag);
// The symbol that a slot stands for, or null if the name is not a slot's.
const char *slot_target(Arena *arena, const char *name);

// Under OpenMP, a unit pins each procedure that a call through a pointer may reach: a global holds
// its device address, which keeps it through the device link and lets the host ask for it.
const char *pin_name(Arena *arena, const char *procedure);
bool may_name_pin(Bytes bytes);
const char *pin_target(Arena *arena, const char *name); // null if the name is not a pin's

// The device's pointers to its two tables of host and device procedures, which the runtime fills
// in.
#define PROCEDURE_TABLE_SYMBOL "__fatweld_procedures"
#define SHORTCUT_TABLE_SYMBOL "__fatweld_shortcuts"

// A call mark: a unit defines one for each binding that its device code calls. An override has the
// number and the name of the binding that it overrides.
#define CALL_MARK_PREFIX "__fatweld_calls_"
const char *call_mark_name(Arena *arena, size_t number, const char *binding);

// A unit for a GPU marks each procedure of another unit that its host code points at, and each of
// its own that it does not pin.
#define UNPINNED_MARK_PREFIX "__fatweld_unpinned_"
const char *pointer_mark_name(Arena *arena, const char *procedure);
const char *unpinned_mark_name(Arena *arena, const char *procedure);

// An indirect call passes its callee through a translator. There is one for each binding number,
// so that a finished image still shows which bindings it calls.
enum {
    BINDING_SIZE = 32,
    BINDING_LIMIT = 64,
    BINDING_UNKNOWN = BINDING_LIMIT,
};
const char *translator_name(Arena *arena, unsigned binding);
bool translator_binding(const char *name, unsigned *binding);

// Tells units and libraries apart, and stays the same from one build to the next.
const char *unit_tag(Arena *arena, const Strings *symbols, const char *output_name);
