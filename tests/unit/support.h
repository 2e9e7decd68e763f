/* What the unit tests share. */
#pragma once

#include "core/base/error.h"
#include "core/model/event.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Runs the body with `item` pointing at each element of an array. */
#define foreach(item, array)                                                                       \
    for (__typeof__ (&(array)[0])(item) = (array); (item) < (array) + G_N_ELEMENTS(array); (item)++)

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* Fails the test with the error's message unless `holds`. */
#define assert_ok(holds, error)                                                                    \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("%s: %s", #holds, (error)->message);                                          \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (strstr(text, part) == NULL)                                                            \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

/* From 0 up to `limit`. The sequence follows from TEST_SEED in the environment, by default 1. */
unsigned random_below(unsigned limit);
#define random_item(array) ((array)[random_below(G_N_ELEMENTS(array))])
/* Up to `most` characters of the UTF-8 `alphabet`. The caller frees it. */
char *random_text(const char *alphabet, unsigned most);

struct slice text_slice(const char *text);

/* In row_of, stands for a value that the source did not send. */
#define ABSENT "<absent>"
/* A row of texts, NULLs and ABSENTs. The caller frees it. */
#define row_of(...)                                                                                \
    row_from((const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
GString *row_from(const char *const *values, size_t count);

void schema_add(struct schema *schema, const char *name, enum value_type type, unsigned key_rank);
/* A sealed `public.<name>` with an integer `id`, perhaps as its key, and the texts `a` and `b`. */
struct schema *sample_schema(const char *name, bool has_key);

/* A fixture whose state is the path of an empty directory. */
int directory_set_up(void **state);
int directory_tear_down(void **state);
#define directory_test(name)                                                                       \
    cmocka_unit_test_setup_teardown(name, directory_set_up, directory_tear_down)

/* The content of a file, which must exist. The caller frees it. */
GString *file_get(const char *directory, const char *name);
void file_put(const char *directory, const char *name, struct slice content);
void file_remove(const char *directory, const char *name);
void file_flip_bit(const char *directory, const char *name, size_t place);
