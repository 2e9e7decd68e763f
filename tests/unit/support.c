#include "tests/unit/support.h"

#include "core/base/store.h"

#include <fcntl.h>
#include <unistd.h>

unsigned random_below(unsigned limit)
{
    static GRand *generator;
    const char *seed = g_getenv("TEST_SEED");

    if (generator == NULL)
        generator = g_rand_new_with_seed(seed != NULL ? (guint32)strtoul(seed, NULL, 10) : 1);
    return g_rand_int(generator) % limit;
}

char *random_text(const char *alphabet, unsigned most)
{
    unsigned choices = (unsigned)g_utf8_strlen(alphabet, -1);
    GString *text = g_string_new(NULL);

    for (unsigned left = random_below(most + 1); left > 0; left--) {
        const char *character = g_utf8_offset_to_pointer(alphabet, random_below(choices));
        g_string_append_unichar(text, g_utf8_get_char(character));
    }
    return g_string_free(text, FALSE);
}

struct slice text_slice(const char *text)
{
    return (struct slice){text, strlen(text)};
}

GString *row_from(const char *const *values, size_t count)
{
    GString *row = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        if (values[i] == NULL || strcmp(values[i], ABSENT) == 0)
            row_put(row, (struct value){.kind = values[i] == NULL ? VALUE_NULL : VALUE_ABSENT});
        else
            row_put(row, (struct value){VALUE_TEXT, text_slice(values[i])});
    }
    return row;
}

void schema_add(struct schema *schema, const char *name, enum value_type type, unsigned key_rank)
{
    struct column column = {
        .name = g_strdup(name),
        .type_name = g_strdup(type == TYPE_INTEGER ? "integer" : "text"),
        .type = type,
        .not_null = key_rank > 0,
        .key_rank = key_rank,
    };

    g_array_append_val(schema->columns, column);
}

struct schema *sample_schema(const char *name, bool has_key)
{
    struct schema *schema = schema_new("test", "public", name);

    schema_add(schema, "id", TYPE_INTEGER, has_key);
    schema_add(schema, "a", TYPE_TEXT, 0);
    schema_add(schema, "b", TYPE_TEXT, 0);
    return schema_seal(schema);
}

/* In memory where possible, since the log's tests sync thousands of times. */
int directory_set_up(void **state)
{
    const char *parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir();

    *state = g_build_filename(parent, "cdcfs-unit-XXXXXX", NULL);
    return g_mkdtemp(*state) != NULL ? 0 : -1;
}

int directory_tear_down(void **state)
{
    store_remove_tree(*state);
    g_free(*state);
    return 0;
}

GString *file_get(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *content = NULL;
    gsize length;

    assert_true(g_file_get_contents(path, &content, &length, NULL));
    return g_string_new_len(content, (gssize)length);
}

void file_put(const char *directory, const char *name, struct slice content)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    assert_int_equal(store_write_at(fd, content.data, content.length, 0), 0);
    assert_int_equal(close(fd), 0);
}

void file_remove(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    assert_int_equal(unlink(path), 0);
}

void file_flip_bit(const char *directory, const char *name, size_t place)
{
    g_autoptr(GString) content = file_get(directory, name);

    assert_in_range(place, 0, content->len - 1);
    ((unsigned char *)content->str)[place] ^= 1U << random_below(8);
    file_put(directory, name, slice_of(content));
}
