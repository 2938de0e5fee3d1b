#include "container/candidates.h"
#include "container/editable.h"
#include "elf/object.h"
#include "typeinfo/ptx_graph.h"
#include "unit.h"

#define PTX_HEADER "// comment\r\n.version 8.0\r\n.target sm_90a, debug\r\n.address_size 64\r\n"

static const char sample_ptx[] = PTX_HEADER
    ".file 1 \"a { b.cu\"\n"
    ".extern .func (.param .b32 result) outside(.param .b64 p);\n"
    ".global .attribute(.managed) .align 8 .u64 table[2][3] = {generic(_QMmEXdtXt), 0};\n"
    ".weak .global .align 8 .b8 _QMmEXdtXt[440];\n"
    ".visible .entry direct(.param .u64 .ptr .global p) .maxntid 1, 1, 1 {\n"
    "  .loc 1 2 3\n"
    "$L0: @!%p1 call.uni (r), outside, (p); /* table */ { ld.shared::cta.u32 %r1, [%rd1]; }\n"
    "}\n"
    ".func indirect() { shape: .callprototype _ (); call %rd1, (), shape; }\n"
    ".section .debug_info { .b64 table }\n";

static Bytes sample_fatbin(Arena *arena, Diag *diag) {
    Fatbin fatbin = {0};
    for (Codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++)
        assert_true(fatbin_add_ptx(arena, &fatbin, (Arch){90, 'a'}, bytes_of_string(sample_ptx),
                                   codec, diag));
    return fatbin_write(arena, &fatbin);
}

static Bytes sample_offload(Arena *arena, Bytes code) {
    OffloadImage image = {OFFLOAD_IMAGE_BITCODE, OFFLOAD_CUDA, .image = code};
    vec_push(arena, &image.properties, (OffloadProperty){"arch", "sm_90"});
    Buffer binaries = {.arena = arena};
    offload_write(&binaries, &image);
    offload_write(&binaries, &image);
    return buffer_bytes(&binaries);
}

TEST(any_fatbin_entry_survives_each_codec) {
    Random random = {2};
    for (int round = 0; round < 90; round++) {
        Codec codec = (Codec)(round % 3);
        Bytes code = bytes_of_string(arena_printf(
            arena, PTX_HEADER "%s", bytes_to_string(arena, random_bytes(arena, &random, 3000))));
        Fatbin fatbin = {0};
        assert_true(fatbin_add_ptx(arena, &fatbin, (Arch){100, 'f'}, code, codec, diag));
        Bytes written = fatbin_write(arena, &fatbin), decoded;
        Fatbins read;
        assert_true(fatbin_read_all(arena, written, &read, diag));
        const FatbinEntry *entry = &read.items[0].entries.items[0];
        assert_int_equal(fatbin_entry_codec(entry), codec);
        assert_string_equal(fatbin_entry_name(arena, entry), "sm_100f PTX");
        assert_true(fatbin_entry_decode(arena, entry, &decoded, diag));
        assert_same_bytes(decoded, code);
        assert_same_bytes(fatbin_write(arena, &read.items[0]), written);
    }
}

TEST(any_image_survives_an_offload_binary) {
    Random random = {3};
    for (int round = 0; round < 50; round++) {
        Bytes code = random_bytes(arena, &random, 100);
        OffloadImages read;
        assert_true(offload_read_all(arena, sample_offload(arena, code), &read, diag));
        assert_int_equal(read.count, 2);
        assert_same_bytes(read.items[1].image, code);
        assert_string_equal(offload_property(&read.items[1], "arch"), "sm_90");
    }
}

TEST(a_property_may_be_as_long_as_a_large_unit_needs) {
    const char *facts = arena_printf(arena, "%100000d", 1);
    OffloadImage image = {.image_kind = OFFLOAD_IMAGE_BITCODE};
    vec_push(arena, &image.properties, (OffloadProperty){"facts", facts});
    Buffer binary = {.arena = arena};
    offload_write(&binary, &image);
    OffloadImages read;
    assert_true(offload_read_all(arena, buffer_bytes(&binary), &read, diag));
    assert_string_equal(offload_property(read.items, "facts"), facts);
}

TEST(a_version_2_offload_binary_has_several_entries_and_sized_values) {
    const uint64_t binary[] = {0x2AD10FF10,
                               160,
                               32,
                               2, // header
                               0x10002,
                               112,
                               1,
                               152,
                               4, // two entries
                               0x20001,
                               112,
                               0,
                               156,
                               4, //
                               136,
                               144,
                               5, // one property
                               0x68637261,
                               0x585830395f6d73,
                               0x6867666564636261};
    OffloadImages read;
    assert_true(
        offload_read_all(arena, (Bytes){(const uint8_t *)binary, sizeof binary}, &read, diag));
    assert_int_equal(read.count, 2);
    assert_string_equal(offload_property(&read.items[0], "arch"), "sm_90");
    assert_true(bytes_equal(read.items[1].image, "efgh"));
}

TEST(ptx_is_read_through_comments_strings_labels_and_debug_lines) {
    Ptx ptx;
    assert_true(ptx_read(arena, bytes_of_string(sample_ptx), &ptx, diag));
    assert_string_equal(arch_name(arena, ptx.header.arch), "sm_90a");
    assert_int_equal(ptx.declarations.count, 5);
    Graph graph = ptx_graph_build(arena, &ptx);
    const Node *direct = graph_find(&graph, "direct"), *table = graph_find(&graph, "table");
    assert_int_equal(direct->kind, NODE_KERNEL);
    assert_int_equal(direct->references.count, 1);
    assert_int_equal(direct->references.items[0]->kind, NODE_EXTERNAL_FUNCTION);
    assert_false(direct->calls_indirectly);
    assert_true(graph_find(&graph, "indirect")->calls_indirectly);
    assert_int_equal(table->size, 48);
    assert_int_equal(table->references.items[0]->size, 440);
}

TEST(ptx_ends_at_a_nul_even_in_a_comment_or_a_string) {
    static const char *const openings[] = {"", "// ", "/* ", ".file 1 \"", ".file 1 \"\\"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        Buffer text = {.arena = arena};
        buffer_add_c_string(&text, arena_printf(arena, PTX_HEADER "%s", openings[i]));
        buffer_printf(&text, "\"\n*/\n.global .u32 after; \" .global .u32 later;");
        Ptx ptx;
        assert_true(ptx_read(arena, buffer_bytes(&text), &ptx, diag));
        assert_int_equal(ptx.declarations.count, 0);
    }
}

TEST(a_splice_moves_the_symbols_and_addends_behind_it) {
    Object *object = object_new(arena, machine_find(EM_X86_64));
    size_t data = object_add_section(object, "data", SHT_PROGBITS, SHF_ALLOC, 1);
    buffer_add(object_section_contents(object, data), "aabbcc", 6);
    uint32_t whole = object_add_symbol(object, (ObjectSymbol){"whole", data, .size = 6});
    uint32_t last = object_add_symbol(object, (ObjectSymbol){"last", data, .value = 4, .size = 2});
    size_t user = object_add_section(object, "user", SHT_PROGBITS, SHF_ALLOC, 1);
    object_add_relocation(object, user, 0, R_X86_64_64, whole, 2);
    object_add_relocation(object, user, 8, R_X86_64_64, whole, 4);
    object_splice(object, data, 2, 2, bytes_of_string("BBBBB"));

    ElfFile file;
    ElfSymbols symbols;
    ElfRelocations relocations;
    assert_true(elf_read(arena, object_write(arena, object), &file, diag));
    assert_true(elf_read_all_symbols(arena, &file, &symbols, diag));
    assert_true(elf_read_relocations(arena, elf_section_named(&file, ".relauser"), symbols.count,
                                     &relocations, diag));
    assert_true(bytes_equal(elf_section_named(&file, "data")->bytes, "aaBBBBBcc"));
    assert_int_equal(symbols.items[whole].raw.st_size, 9);
    assert_int_equal(symbols.items[last].raw.st_value, 7);
    assert_int_equal(relocations.items[0].addend, 2);
    assert_int_equal(relocations.items[1].addend, 7);
}

static bool read_and_decode_fatbin(Arena *arena, Bytes bytes, Diag *diag) {
    Fatbins fatbins;
    if (!fatbin_read_all(arena, bytes, &fatbins, diag))
        return false;
    vec_each (fatbin, &fatbins)
        vec_each (entry, &fatbin->entries) {
            Bytes code;
            Ptx ptx;
            fatbin_entry_options(arena, entry);
            if (!fatbin_entry_decode(arena, entry, &code, diag) ||
                !ptx_read(arena, code, &ptx, diag))
                return false;
            ptx_graph_build(arena, &ptx);
        }
    return true;
}

TEST(damaged_containers_are_read_or_refused_with_a_cause) {
    Bytes fatbin = sample_fatbin(arena, diag),
          offload = sample_offload(arena, bytes_of_string("x"));
    Random random = {4};
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
        SCOPED_ARENA(temporary);
        Diag outcome = {.arena = &temporary};
        Bytes damaged = random_damage(&temporary, &random, round % 3 ? fatbin : offload);
        bool was_read = round % 3
                            ? read_and_decode_fatbin(&temporary, damaged, &outcome)
                            : offload_read_all(&temporary, damaged, &(OffloadImages){0}, &outcome);
        assert_true(was_read == (outcome.error == NULL));
        refused += !was_read;
    }
    assert_in_range(refused, 500, 2900);
}

TEST(code_for_one_gpu_compiles_only_for_those_that_have_its_features) {
    assert_true(arch_compiles_for((Arch){80, 0}, (Arch){100, 'a'}));
    assert_false(arch_compiles_for((Arch){90, 0}, (Arch){89, 0}));
    assert_false(arch_compiles_for((Arch){90, 'a'}, (Arch){100, 'a'}));
    assert_true(arch_compiles_for((Arch){100, 'f'}, (Arch){103, 'a'}));
    assert_false(arch_compiles_for((Arch){100, 'f'}, (Arch){120, 'f'}));
    assert_false(arch_compiles_for((Arch){101, 'f'}, (Arch){103, 'f'}));
}

static Container random_container(Arena *arena, Random *random) {
    Container container = {.format = random_below(random, 4) ? &fatbin_format : &offload_format};
    for (uint64_t count = 1 + random_below(random, 7); count; count--) {
        unsigned sm = known_gpus.items[random_below(random, known_gpus.count)].sm;
        Arch arch = {sm + !random_below(random, 9), "\0\0af"[random_below(random, 4)]};
        Code code = {container.format, random_below(random, 2) ? CODE_CUBIN : CODE_PTX,
                     .target = target_of_arch(arena, arch)};
        vec_push(arena, &container.codes, code);
    }
    return container;
}

TEST(the_candidates_alone_serve_every_driver_that_the_whole_container_did) {
    Random random = {5};
    size_t served = 0;
    for (int round = 0; round < 3000; round++) {
        Container whole = random_container(arena, &random), slim = {.format = whole.format};
        unsigned sm = known_gpus.items[random_below(&random, known_gpus.count)].sm;
        Loaders loaders = loaders_from(arena, sm + !random_below(&random, 9), 0);
        Candidates candidates = candidates_find(arena, &whole, &loaders);
        vec_each (code, &whole.codes)
            if (candidates_contain(&candidates, code))
                vec_push(arena, &slim.codes, *code);
        vec_each (loader, &loaders)
            assert_int_equal(loader_finds_code(loader, &slim), loader_finds_code(loader, &whole));
        assert_int_equal(candidates_find(arena, &slim, &loaders).codes.count, slim.codes.count);
        served += slim.codes.count != 0;
    }
    assert_in_range(served, 1000, 2900);
}

SUITE(formats, cmocka_unit_test(any_fatbin_entry_survives_each_codec),
      cmocka_unit_test(any_image_survives_an_offload_binary),
      cmocka_unit_test(a_property_may_be_as_long_as_a_large_unit_needs),
      cmocka_unit_test(a_version_2_offload_binary_has_several_entries_and_sized_values),
      cmocka_unit_test(ptx_is_read_through_comments_strings_labels_and_debug_lines),
      cmocka_unit_test(ptx_ends_at_a_nul_even_in_a_comment_or_a_string),
      cmocka_unit_test(a_splice_moves_the_symbols_and_addends_behind_it),
      cmocka_unit_test(damaged_containers_are_read_or_refused_with_a_cause),
      cmocka_unit_test(code_for_one_gpu_compiles_only_for_those_that_have_its_features),
      cmocka_unit_test(the_candidates_alone_serve_every_driver_that_the_whole_container_did));
