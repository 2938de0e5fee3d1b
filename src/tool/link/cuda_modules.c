// First the units that refer to each other become groups. Then small groups that are built alike
// become bundles (device/bundles.h), and each bundle is a module.
#include "link/cuda_modules.h"

#include "device/bundles.h"
#include "link/cuda_symbols.h"

#include <string.h>

enum {
    MODULE_WEIGHT = 8000, // some 150 small kernels: about ten times the cost of starting the tools
};

typedef struct Member Member;

// A unit, in a union-find whose roots are the first units of their groups.
struct Member {
    const CudaUnit *unit;
    const char *gpus; // for which it has code
    bool needs_outside_name;
    Member *parent;
    size_t group;
};

typedef VEC(Member) Members;

static Member *root_of(Member *member) {
    while (member->parent != member) {
        member->parent = member->parent->parent; // halves the path for later searches
        member = member->parent;
    }
    return member;
}

static void join(Member *one, Member *other) {
    Member *first = root_of(one), *second = root_of(other);
    if (first < second)
        second->parent = first;
    else
        first->parent = second;
}

static void join_definers(Member *member, const Map *definers, const Strings *names) {
    vec_each (name, names)
        if (map_get(definers, *name))
            join(member, map_get(definers, *name));
}

static void define(Arena *arena, Map *definers, const Strings *names, const Member *member) {
    vec_each (name, names)
        if (!map_get(definers, *name))
            map_put(arena, definers, *name, member);
}

static const char *gpus_of(Arena *arena, const CudaUnit *unit, const Archs *archs) {
    Strings names = {0};
    vec_each (arch, archs)
        if (cuda_unit_codes_for(arena, unit, *arch).count)
            vec_push(arena, &names, arch_name(arena, *arch));
    return strings_join(arena, &names, " ");
}

// The host finds a template's kernel in one module, which must then have it for every GPU that any
// unit has it for. So where those units differ in their GPUs, it counts as owned by each.
static void own_uneven_kernels(Arena *arena, const Members *members, Map *owners) {
    Map first_with = {0};
    vec_each (member, members)
        vec_each (code, &member->unit->codes) {
            define(arena, &first_with, &code->symbols.kernels, member);
            vec_each (name, &code->symbols.kernels)
                if (!text_equal(((const Member *)map_get(&first_with, *name))->gpus, member->gpus))
                    map_put(arena, owners, *name, member);
        }
}

// A device library may have state, so all the units that may need one must share its copy.
static void join_outside_users(Arena *arena, const Members *members) {
    Map definers = {0};
    Member *first = NULL;
    vec_each (member, members)
        cuda_symbols_add_definitions(arena, member->unit, &definers);
    vec_each (member, members) {
        vec_each (code, &member->unit->codes)
            vec_each (name, &code->symbols.needs)
                member->needs_outside_name |= cuda_symbol_is_open(&definers, *name);
        first = !first && member->needs_outside_name ? member : first;
        if (member->needs_outside_name)
            join(member, first);
    }
}

static void join_related(Arena *arena, const Members *members) {
    Map owners = {0}, offerers = {0};
    vec_each (member, members)
        vec_each (code, &member->unit->codes) {
            define(arena, &owners, &code->symbols.owns, member);
            define(arena, &offerers, &code->symbols.offers, member);
        }
    own_uneven_kernels(arena, members, &owners);
    vec_each (member, members)
        vec_each (code, &member->unit->codes) {
            const DeviceSymbols *symbols = &code->symbols;
            join_definers(member, &owners, &symbols->owns);
            join_definers(member, &owners, &symbols->offers);
            join_definers(member, &owners, &symbols->needs);
            join_definers(member, &owners, &symbols->wants);
            join_definers(member, &offerers, &symbols->needs);
            join_definers(member, &offerers, &symbols->wants);
        }
    join_outside_users(arena, members);
}

static bool has_type_info(const Strings *names) {
    vec_each (name, names)
        if (type_info_kind(*name))
            return true;
    return false;
}

// Units may share a module only if this text is the same for both. It is null for a unit that could
// make others worse off: what keeps one type private in a module may keep all private, and a module
// that needs cubins or a library has no PTX.
static const char *kind_of(Arena *arena, const Member *member) {
    Strings parts = {0};
    vec_push(arena, &parts, member->gpus);
    vec_each (code, &member->unit->codes) {
        const DeviceSymbols *symbols = &code->symbols;
        if (!symbols->settings || member->needs_outside_name || has_type_info(&symbols->needs) ||
            has_type_info(&symbols->variables) ||
            strings_contain(&symbols->owns, FUNCTION_ADDRESSES))
            return NULL;
        strings_add_new(arena, &parts, symbols->settings);
    }
    return strings_join(arena, &parts, "\n");
}

// Adds a unit to its group's piece. The piece's key is a symbol that the group defines. A path
// would not do, since the compiler driver makes up new ones for every link.
static void add_to_piece(Arena *arena, const Member *member, BundlePiece *piece) {
    const char *kind = kind_of(arena, member);
    bool is_first = member->parent == member;
    piece->kind = is_first || (kind && piece->kind && text_equal(kind, piece->kind)) ? kind : NULL;
    const CudaCode *code = member->unit->codes.items;
    const Strings *names = code->symbols.owns.count ? &code->symbols.owns : &code->symbols.offers;
    if (!piece->key.size && names->count)
        piece->key = bytes_of_string(names->items[0]);
    uint64_t weight = 0;
    vec_each (each, &member->unit->codes)
        weight += arch_equal(each->arch, code->arch) ? each->symbols.weight : 0;
    piece->weight += weight;
}

static void hand_out_names(Arena *arena, CudaModule *module, Map *holders) {
    Map seen = {0};
    vec_each (unit, &module->units)
        vec_each (code, &(*unit)->codes) {
            const Strings *kernels = &code->symbols.kernels, *variables = &code->symbols.variables;
            for (size_t i = 0; i < kernels->count + variables->count; i++) {
                bool is_kernel = i < kernels->count;
                const char *name =
                    is_kernel ? kernels->items[i] : variables->items[i - kernels->count];
                if (map_get(&seen, name))
                    continue;
                map_put(arena, &seen, name, name);
                Strings *of_kernels =
                    map_get(holders, name) ? &module->kernels_elsewhere : &module->kernels;
                vec_push(arena, is_kernel ? of_kernels : &module->variables, name);
                map_put(arena, holders, name, module);
            }
        }
}

CudaModules cuda_modules_find(Arena *arena, const CudaUnits *units, const Archs *archs) {
    SCOPED_ARENA(temporary);
    Members members = {0};
    vec_each (unit, units)
        vec_push(&temporary, &members, (Member){unit, .gpus = gpus_of(&temporary, unit, archs)});
    vec_each (member, &members)
        member->parent = member;
    join_related(&temporary, &members);

    BundlePiece *groups = arena_array(&temporary, BundlePiece, members.count);
    size_t group_count = 0;
    vec_each (member, &members) {
        member->group = root_of(member) == member ? group_count++ : root_of(member)->group;
        add_to_piece(&temporary, member, &groups[member->group]);
    }
    CudaModules modules = {0};
    const size_t *numbers =
        bundles_find(&temporary, groups, group_count, MODULE_WEIGHT, &modules.count);
    vec_reserve(arena, &modules, modules.count);
    vec_each (member, &members)
        vec_push(arena, &modules.items[numbers[member->group]].units, member->unit);
    Map holders = {0};
    vec_each (module, &modules)
        hand_out_names(arena, module, &holders);
    return modules;
}
