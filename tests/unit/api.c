#include "unit.h"

#include <fatweld/fatweld.h>
#include <string.h>

static const char *const own_program = "/proc/self/exe";

TEST(options_from_an_older_or_a_newer_header_are_taken_unless_they_ask_for_the_unknown) {
    fatweld_context *context = fatweld_context_new();
    struct {
        fatweld_check_options known;
        uint64_t added;
    } newer = {{sizeof newer, .gpus = "no such GPU"}, 0};
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL),
                     FATWELD_WRONG_USAGE);
    newer.known.size = offsetof(fatweld_check_options, gpus);
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL), FATWELD_DONE);
    assert_null(fatweld_context_error(context));

    newer.known = (fatweld_check_options){.size = sizeof newer};
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL), FATWELD_DONE);
    newer.added = 1;
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL),
                     FATWELD_WRONG_USAGE);
    newer.known = (fatweld_check_options){sizeof newer.known, .flags = FATWELD_KEEP_PTX};
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL),
                     FATWELD_WRONG_USAGE);
    newer.known = (fatweld_check_options){0};
    assert_int_equal(fatweld_check(context, &own_program, 1, &newer.known, NULL),
                     FATWELD_WRONG_USAGE);
    fatweld_context_free(context);
}

TEST(a_report_outlives_its_context_and_a_failure_gives_none) {
    fatweld_context *context = fatweld_context_new();
    fatweld_report *report, *none = (fatweld_report *)&none;
    assert_int_equal(fatweld_inspect(context, &own_program, 1, NULL, &report), FATWELD_DONE);
    assert_int_equal(fatweld_package(context, "/no/such/file", NULL, &none), FATWELD_REFUSED);
    assert_null(none);
    assert_non_null(strstr(fatweld_context_error(context), "/no/such/file: cannot open"));
    assert_int_equal(fatweld_retrofit(context, NULL, NULL), FATWELD_WRONG_USAGE);
    fatweld_context_free(context);
    assert_non_null(strstr(fatweld_report_text(report), ": executable of "));
    assert_non_null(strstr(fatweld_report_json(report), "\"kind\": \"executable\""));
    fatweld_report_free(report);
}

TEST(a_caller_from_before_add_gpus_is_not_read_past_its_options) {
    fatweld_context *context = fatweld_context_new();
    fatweld_package_options options = {offsetof(fatweld_package_options, add_gpus), FATWELD_DRY_RUN,
                                       .add_gpus = "no such GPU"};
    assert_int_equal(fatweld_package(context, own_program, &options, NULL), FATWELD_DONE);
    options.size = sizeof options;
    assert_int_equal(fatweld_package(context, own_program, &options, NULL), FATWELD_WRONG_USAGE);
    fatweld_context_free(context);
}

SUITE(api, cmocka_unit_test(a_caller_from_before_add_gpus_is_not_read_past_its_options),
      cmocka_unit_test(
          options_from_an_older_or_a_newer_header_are_taken_unless_they_ask_for_the_unknown),
      cmocka_unit_test(a_report_outlives_its_context_and_a_failure_gives_none));
