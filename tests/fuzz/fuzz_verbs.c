/* Lines for `control`, `offset` and `commit`, one a part. The tree has no connection, so no verb
 * gets as far as a server. */
#include "core/channel/channel.h"
#include "core/channel/seek.h"
#include "core/tree/life.h"
#include "core/tree/root.h"
#include "tests/fuzz/support.h"

static struct object *make(struct object *parent, const struct kind *kind)
{
    struct error error;
    struct object *object = life_create(parent, kind, "a", &error);

    require(object != NULL, slice_of_text(error.message));
    return object;
}

static void fill(struct log *log)
{
    enum {
        TRANSACTIONS = 20
    };
    g_autoptr(schema_ref_t) schema = schema_seal(schema_new("postgresql", "public", "t"));
    struct error error = {0};
    struct log_writer *writer = log_writer_open(log, &error);

    require(writer != NULL, slice_of_text(error.message));
    for (int64_t i = 0; i < TRANSACTIONS; i++) {
        log_begin(writer, i * G_TIME_SPAN_DAY * 1000, "0/1");
        log_append(writer, &(struct change){OP_TRUNCATE, .schema = schema}, &error);
        log_commit(writer);
    }
    require(log_sync(writer, &(struct checkpoint){"0/1", "1"}, &error) == 0,
            slice_of_text(error.message));
    log_writer_close(writer);
}

static const GPtrArray *objects(void)
{
    static struct object *root;
    static GPtrArray *all;
    struct error error;

    if (all != NULL)
        return all;
    root = root_open(scratch_directory(), NULL, &error);
    require(root != NULL, slice_of_text(error.message));

    struct object *channel = make(root, &channel_kind);
    fill(channel_of(channel)->log);
    make(channel, &group_kind);
    make(make(root, &graph_kind), &applier_kind);
    make(root, &service_kind);
    return all = object_descendants(root, NULL);
}

static void note_end(void *is_done, const struct error *error)
{
    if (error != NULL)
        check_error(error);
    *(bool *)is_done = true;
}

static void write_to(struct object *object, char **lines)
{
    for (const struct file_kind *file = object->kind->files; file->name != NULL; file++) {
        bool is_done = file->take == NULL;
        if (!is_done)
            file->take(object, lines, request_new(note_end, &is_done));
        while (!is_done)
            g_main_context_iteration(NULL, TRUE);
    }
}

static void check_position(const char *dialect, const char *text)
{
    const struct connector *connector = connector_of_dialect(dialect);

    if (connector->is_position(text))
        require(connector->compare_positions(text, text) == 0, slice_of_text(text));
}

void fuzz(unsigned variant G_GNUC_UNUSED, const GPtrArray *parts)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *line = g_strstrip(g_strdelimit(part_text(parts, i), "\n", ' '));
        struct seek_target target;
        struct error error;
        if (*line != '\0')
            g_strv_builder_add(builder, line);
        if (seek_parse(line, G_TIME_SPAN_DAY, &target, &error) == 0) {
            check_position("postgresql", target.position);
            check_position("mysql", target.position);
        }
    }

    g_auto(GStrv) lines = g_strv_builder_end(builder);
    for (guint i = 0; lines[0] != NULL && i < objects()->len; i++)
        write_to(objects()->pdata[i], lines);
}
