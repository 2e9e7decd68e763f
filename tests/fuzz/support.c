#include "tests/fuzz/support.h"

#include "connectors/kafka/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"
#include "core/base/store.h"
#include "core/tree/draft.h"

#include <stdio.h>
#include <yajl/yajl_parse.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***arguments G_GNUC_UNUSED)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    connector_register(&postgres_connector);
    connector_register(&mysql_connector);
    connector_register(&sqlite_connector);
    connector_register(&kafka_connector);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    struct reader in = reader_of((struct slice){(const char *)data, size});
    unsigned variant = reader_byte(&in);

    while (reader_has_more(&in)) {
        const char *end = memmem(in.at, (size_t)(in.end - in.at), PART_END, strlen(PART_END));
        struct slice part = reader_take(&in, (uint64_t)((end ?: in.end) - in.at));
        g_ptr_array_add(parts, g_bytes_new(part.data, part.length));
        reader_take(&in, strlen(PART_END));
    }
    fuzz(variant, parts);
    return 0;
}

struct slice part_at(const GPtrArray *parts, guint place)
{
    return place < parts->len ? slice_of_bytes(parts->pdata[place]) : slice_of_text("");
}

char *part_text(const GPtrArray *parts, guint place)
{
    struct slice part = part_at(parts, place);

    return g_strndup(part.data, part.length);
}

void fail_with(const char *claim, struct slice bytes)
{
    (void)fprintf(stderr, "ERROR: %s does not hold for: ", claim);
    (void)fwrite(bytes.data, 1, bytes.length, stderr);
    (void)fputc('\n', stderr);
    abort();
}

bool is_json(struct slice text)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

    yajl_config(parser, yajl_allow_multiple_values, 1);

    bool is_valid = yajl_parse(parser, (const guchar *)text.data, text.length) == yajl_status_ok &&
                    yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return text.length == 0 || (is_valid && slice_is_utf8(text));
}

void check_error(const struct error *error)
{
    require(error->code != 0 && error->message[0] != '\0', slice_of_text(error->message));
}

static void remove_scratch_directory(void)
{
    store_remove_tree(scratch_directory());
}

const char *scratch_directory(void)
{
    static char *path;

    if (path == NULL) {
        path = g_build_filename(g_get_tmp_dir(), "cdcfs-fuzz-XXXXXX", NULL);
        require(g_mkdtemp(path) != NULL && atexit(remove_scratch_directory) == 0,
                slice_of_text(path));
    }
    return path;
}

struct config *config_of(const struct kind *kind, const char *text)
{
    struct error error;
    struct config *config = draft_parse_text(kind, slice_of_text(text), &error);

    require(config != NULL, slice_of_text(error.message));
    return config;
}
