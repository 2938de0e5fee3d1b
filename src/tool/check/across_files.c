// Three checks that need more than one file. Two files may have a managed variable of one name. A
// file may extend a type that another's kernels read, without registering its pages. And a kernel
// may call a binding that another file overrides only on the host.
#include "check/across_files.h"

#include "container/editable.h"

static bool find_managed(const CheckedFile *file, const Container *container, const Code *code,
                         Strings *names) {
    SCOPED_ARENA(arena);
    Contents contents;
    if (!code_read_contents(&arena, &file->catalog, container, code, &contents, file->diag))
        return false;
    vec_each (name, &contents.managed)
        if (!strings_contain(names, *name))
            vec_push(file->arena, names, arena_printf(file->arena, "%s", *name));
    return true;
}

// Of the fatbins among ordinary data, only CUDA Fortran's reach cudart, where names collide.
static bool reaches_cudart(const CheckedFile *file, const Container *container) {
    return file->catalog.kind == CATALOG_LINKED && !container->is_relocatable &&
           container->format->can_share_types &&
           (!container->is_loose || linked_types_exist(&file->types));
}

static bool find_all_managed(const CheckedFile *file, Strings *names) {
    vec_each (container, &file->catalog.containers)
        vec_each (code, &(*container)->codes)
            if (reaches_cudart(file, *container) && !code->is_opaque &&
                !find_managed(file, *container, code, names))
                return false;
    return true;
}

static void report_collisions(CheckedFile *file, const Strings *own, const CheckedFile *other,
                              const Strings *others) {
    Strings common = {0};
    vec_each (name, own)
        if (strings_contain(others, *name))
            vec_push(file->arena, &common, *name);
    if (!common.count)
        return;
    strings_sort(&common);
    const char *problem =
        arena_printf(file->arena, "%s also has managed %s, and CUDA fills only the first of a name",
                     other->catalog.name, strings_join(file->arena, &common, ", "));
    const char *cure =
        slot_target(file->arena, common.items[0])
            ? "link the two under different file names, from which slots get their tags"
            : "rename one of them";
    check_add_finding(file,
                      (Finding){"managed-collision", file->catalog.name, problem, cure, common});
}

// Decoding every entry of a large library takes seconds, and the host's side says when that is in
// vain: a managed variable has to be registered, by nvcc's code, by flang's or by fatweld's.
bool check_may_have_managed(const CheckedFile *file) {
    const Linked *linked = &file->catalog.linked;
    return file->table.version || linked_types_exist(&file->types) ||
           elf_section_named(&linked->elf, "__nv_managed_data__") ||
           linked_dynamic_symbol(linked, "__cudaRegisterManagedVar");
}

bool check_managed_names(const CheckedFiles *all) {
    SCOPED_ARENA(arena);
    CheckedFiles files = {0};
    vec_each (file, all)
        if (check_may_have_managed(*file))
            vec_push(&arena, &files, *file);
    size_t count = files.count;
    Strings *names = arena_array(&arena, Strings, count);
    for (size_t i = 0; i < count && count > 1; i++) {
        if (!find_all_managed(files.items[i], &names[i]))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            report_collisions(files.items[i], &names[i], files.items[earlier], &names[earlier]);
    }
    return true;
}

static const HostObject *type_at(const CheckedFile *file, uint64_t address) {
    vec_each (object, &file->types.host.objects)
        if ((*object)->address == address)
            return *object;
    return NULL;
}

static bool extends_type_of(const CheckedFile *file, const HostObject *type,
                            const CheckedFile *other) {
    // A damaged file could make a type its own ancestor.
    for (size_t depth = 0; type && depth < file->types.host.objects.count; depth++) {
        uint64_t parent = linked_type_parent(&file->catalog.linked, type->address);
        type = parent ? type_at(file, parent) : NULL;
        if (type && host_types_find(&other->types.host, type->symbol))
            return true;
    }
    return false;
}

static void report_extensions(CheckedFile *file, const CheckedFile *reader) {
    Strings types = {0};
    vec_each (entry, &file->types.host.objects) {
        const HostObject *type = *entry;
        if (type_info_kind(type->symbol) == TYPE_INFO_DESCRIPTOR && type->is_own &&
            !host_types_find(&reader->types.host, type->symbol) &&
            extends_type_of(file, type, reader))
            vec_push(file->arena, &types, fortran_type_name(file->arena, type->symbol));
    }
    if (!types.count)
        return;
    strings_sort(&types);
    const char *problem = arena_printf(
        file->arena, "the kernels of %s may be given its %s, on pages that nobody registers",
        reader->catalog.name, strings_join(file->arena, &types, ", "));
    check_add_finding(file,
                      (Finding){"unregistered-type", file->catalog.name, problem,
                                "run fatweld retrofit --share-types=all on it, or link it with "
                                "-Wl,--fatweld-share-types=all",
                                types});
}

void check_extensions(const CheckedFiles *files) {
    for (size_t i = 0; i < files->count; i++) {
        CheckedFile *file = files->items[i];
        vec_each (reader, files)
            if (file != *reader && (*reader)->gpu_reads_types && !file->table.registers_types)
                report_extensions(file, *reader);
    }
}

// Only a table of version 2 or later hands its procedures to other files, or takes theirs.
bool check_read_device_calls(const CheckedFiles *files, DeviceCallsList *calls) {
    vec_each (entry, files) {
        const CheckedFile *file = *entry;
        vec_each (container, &file->catalog.containers)
            if (file->table.version > 1 && container_images(*container) &&
                text_equal((*container)->section->name, OFFLOAD_SECTION) &&
                !device_calls_add(file->lasting, calls, file->catalog.name,
                                  container_images(*container), file->diag))
                return false;
    }
    return true;
}

void check_calls_between_files(const CheckedFiles *files, const DeviceCallsList *calls) {
    vec_each (caller, calls)
        vec_each (file, files) {
            UnreachableBindings found = device_calls_find_unreachable((*file)->arena, caller, calls,
                                                                      &(*file)->types.bindings);
            if (found.problem)
                check_add_finding(*file, (Finding){"host-call", (*file)->catalog.name,
                                                   found.problem, found.cure, found.types});
        }
}
