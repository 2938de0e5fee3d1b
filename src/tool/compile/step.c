// Reads and changes the words of one step: its input, its output, its action and its target.
#include "compile/step.h"

#include "base/file.h"
#include "device/worker_files.h"

static const char *const actions[] = {"-S", "-emit-obj", "-emit-llvm-bc", "-emit-llvm"};

// 0 if the option is not there.
static size_t index_of_value(const Strings *step, const char *option) {
    for (size_t i = step->count; i-- > 1;)
        if (text_equal(step->items[i - 1], option))
            return i;
    return 0;
}

const char *step_value(const Strings *step, const char *option) {
    size_t index = index_of_value(step, option);
    return index ? step->items[index] : "";
}

Strings step_values(Arena *arena, const Strings *step, const char *option) {
    Strings values = {0};
    for (size_t i = 1; i < step->count; i++)
        if (text_equal(step->items[i - 1], option))
            vec_push(arena, &values, step->items[i]);
    return values;
}

const char *step_joined_value(const Strings *step, const char *option) {
    const char *value = "";
    vec_each (arg, step)
        value = text_after(*arg, option) ? text_after(*arg, option) : value;
    return value;
}

const char *step_output(const Strings *step) {
    return step_value(step, strings_contain(step, "--output-file") ? "--output-file" : "-o");
}

const char *step_input(const Strings *step) {
    return *vec_last(step);
}

const char *step_host_bitcode(const Strings *step) {
    return step_value(step, "-fopenmp-host-ir-file-path");
}

bool step_is_for_device(const Strings *step) {
    return strings_contain(step, "-fc1") && strings_contain(step, "-fopenmp-is-target-device");
}

bool step_reads_source(const Strings *step) {
    return text_starts_with(step_value(step, "-x"), "f95");
}

bool step_makes_code(const Strings *step) {
    vec_each (arg, step)
        if (text_is_one_of(*arg, actions))
            return true;
    return false;
}

bool step_is_optimised(const Strings *step) {
    bool optimises = false;
    vec_each (arg, step) {
        const char *level = text_after(*arg, "-O");
        optimises = level && level[0] && !level[1] ? level[0] != '0' : optimises;
    }
    return optimises;
}

bool step_is_for_gpu(const Strings *step) {
    return text_starts_with(step_value(step, "-triple"), "nvptx64");
}

const char *step_machine(const Strings *step) {
    static const char *const machines[] = {"nvptx64", "x86_64", "aarch64"};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (text_starts_with(step_value(step, "-triple"), machines[i]))
            return machines[i];
    return NULL;
}

Strings step_with_value(Arena *arena, const Strings *step, const char *option, const char *value) {
    Strings copy = {0};
    strings_add_array(arena, &copy, step->items, step->count);
    if (index_of_value(step, option))
        copy.items[index_of_value(step, option)] = value;
    return copy;
}

Strings step_without(Arena *arena, const Strings *step, const char *option, size_t value_count) {
    Strings copy = {0};
    for (size_t i = 0; i < step->count; i++)
        if (text_starts_with(step->items[i], option))
            i += value_count;
        else
            vec_push(arena, &copy, step->items[i]);
    return copy;
}

Strings step_with_output(Arena *arena, const Strings *step, const char *action, const char *path) {
    Strings copy = step_with_value(arena, step, "-o", path);
    vec_each (arg, &copy)
        *arg = text_is_one_of(*arg, actions) ? action : *arg;
    return copy;
}

Strings step_with_input(Arena *arena, const Strings *step, const char *language, const char *path) {
    Strings copy = step_with_value(arena, step, "-x", language);
    *vec_last(&copy) = path;
    return copy;
}

Strings step_toolchain_folders(Arena *arena, const Strings *step) {
    const char *program = step->items[0];
    Strings folders = {0};
    worker_files_add_toolchain(
        arena, arena_strndup(arena, program, (size_t)(path_base_name(program) - program)),
        &folders);
    return folders;
}
