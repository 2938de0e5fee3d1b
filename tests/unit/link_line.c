#include "base/file.h"
#include "base/scratch.h"
#include "link/inputs.h"
#include "unit.h"

// In the text, ~ is a folder that holds libx.a, libx.so and main.o.
static LinkLine read_line(Arena *arena, const char *text, Diag *diag) {
    const char *folder = scratch_folder(scratch_create(arena, diag));
    Strings files = strings_split(arena, "libx.a libx.so main.o", " ");
    vec_each (file, &files)
        assert_true(file_write(arena_printf(arena, "%s/%s", folder, *file), (Bytes){0}, diag));
    Strings args = strings_split(arena, text, " ");
    vec_each (arg, &args)
        *arg = text_replace(arena, *arg, "~", folder);
    LinkLine line;
    assert_true(link_line_read(arena, &args, &line, diag));
    return line;
}

static const char *inputs_of(Arena *arena, const char *text, Diag *diag) {
    LinkLine line = read_line(arena, text, diag);
    Inputs inputs;
    assert_true(inputs_open(arena, &line, NULL, NULL, &inputs, diag));
    Strings names = {0};
    vec_each (file, &inputs.files)
        if (*file)
            vec_push(arena, &names, path_base_name((*file)->path));
    return strings_join(arena, &names, " ");
}

TEST(libraries_are_found_as_the_linker_finds_them) {
    assert_string_equal(inputs_of(arena, "-lx -l x --library=x -l:libx.a -lnone -L ~", diag),
                        "libx.so libx.so libx.so libx.a");
    assert_string_equal(inputs_of(arena, "-L~ --push-state -Bstatic -lx --pop-state -lx", diag),
                        "libx.a libx.so");
    assert_string_equal(inputs_of(arena, "-L~ -N -lx", diag), "libx.a");
    assert_string_equal(inputs_of(arena, "--sysroot=~ -L=/ -static -lx", diag), "libx.a");
}

TEST(the_values_of_options_and_raw_data_are_not_inputs) {
    assert_string_equal(
        inputs_of(arena, "-o ~/main.o -plugin ~/libx.so -R ~/libx.so ~/libx.a", diag), "libx.a");
    assert_string_equal(inputs_of(arena, "-b binary ~/libx.a --format=elf64-x86-64 ~/main.o", diag),
                        "main.o");
}

TEST(a_script_gives_its_inputs_and_folders) {
    const char *text = "/* INPUT(no) */ OUTPUT_FORMAT(elf64) SEARCH_DIR(\"=/a b\");\r\n"
                       "GROUP ( a.o,\"b c.a\" AS_NEEDED(-lm)) SECTIONS { .x : { d.o(.x) } } "
                       "INCLUDE e.ld INPUT(f.o";
    Script script = script_read(arena, bytes_of_string(text));
    Strings names = {0};
    vec_each (input, &script.inputs)
        vec_push(arena, &names, arena_strndup(arena, text + input->offset, input->size));
    assert_string_equal(strings_join(arena, &names, "|"), "a.o|\"b c.a\"|-lm|e.ld|f.o");
    assert_string_equal(script.inputs.items[1].name, "b c.a");
    assert_string_equal(strings_join(arena, &script.folders, "|"), "=/a b");
}

TEST(the_output_is_the_last_one_named) {
    assert_string_equal(read_line(arena, "-shared", diag).output, "a.out");
    assert_string_equal(read_line(arena, "-o a -ob=c", diag).output, "b=c");
    assert_string_equal(read_line(arena, "-o a --output=b --oformat elf64-x86-64", diag).output,
                        "b");
    assert_string_equal(read_line(arena, "-o a --omagic --orphan-handling=place", diag).output,
                        "a");
}

SUITE(link_line, cmocka_unit_test(libraries_are_found_as_the_linker_finds_them),
      cmocka_unit_test(the_values_of_options_and_raw_data_are_not_inputs),
      cmocka_unit_test(a_script_gives_its_inputs_and_folders),
      cmocka_unit_test(the_output_is_the_last_one_named));
