#include "core/graph/drawing.h"

#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"

#include <inttypes.h>

struct drawing {
    struct object *root;
    GHashTable *drawn; /* objects */
    GString *out;
};

/* For between double quotes. */
static void put_escaped(GString *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '"' || *text == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *text);
    }
}

static void put_id(GString *out, const struct object *object)
{
    put_escaped(g_string_append_c(out, '"'), object->path);
    g_string_append_c(out, '"');
}

static void put_edge(GString *out, const struct object *from, const struct object *to)
{
    if (from == NULL || to == NULL)
        return;
    put_id(g_string_append(out, "    "), from);
    put_id(g_string_append(out, " -> "), to);
    g_string_append(out, ";\n");
}

/* The label's second line follows. */
static void start_node(GString *out, const struct object *object)
{
    put_id(g_string_append(out, "    "), object);
    g_string_append(out, " [label=\"");
    if (object->kind != &connection_kind)
        g_string_append_printf(out, "%s ", object->kind->noun);
    put_escaped(out, object->name);
    g_string_append(out, "\\n");
}

static const char *colour_of(const char *state)
{
    static const char *const colours[][2] = {
        {"normal", "#c8e6c9"},       {"copying", "#bbdefb"},  {"prechecking", "#bbdefb"},
        {"initializing", "#bbdefb"}, {"abnormal", "#ffcdd2"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++) {
        if (strcmp(colours[i][0], state) == 0)
            return colours[i][1];
    }
    return "#eeeeee";
}

static void put_worker(GString *out, struct object *object, int64_t delay)
{
    const char *state = status_state(object);

    start_node(out, object);
    g_string_append_printf(
        out, "%s, delay %" PRId64 " s\", shape=box, style=\"filled%s\", fillcolor=\"%s\"];\n",
        state, MAX(delay, 0) / G_USEC_PER_SEC, object->kind == &applier_kind ? ",rounded" : "",
        colour_of(state));
}

/* The active one, or else the draft, or NULL. */
static struct config *config_of(const struct object *object)
{
    struct error ignored;

    return object->active != NULL ? config_ref(object->active) : draft_parse(object, &ignored);
}

/* The object that another's key names, or NULL. */
static struct object *named_by(const struct drawing *drawing, const struct object *object,
                               const char *key, const struct kind *kind)
{
    g_autoptr(config_ref_t) config = config_of(object);

    return config != NULL ? object_child(drawing->root, kind, config_text(config, key)) : NULL;
}

/* Of its URL only the engine is shown, so no secret can be. */
static struct object *draw_connection(struct drawing *drawing, const struct object *user,
                                      const char *key)
{
    struct object *connection = named_by(drawing, user, key, &connection_kind);

    if (connection == NULL || !g_hash_table_add(drawing->drawn, connection))
        return connection;

    g_autoptr(config_ref_t) config = config_of(connection);
    start_node(drawing->out, connection);
    g_string_append_printf(drawing->out, "%s\", shape=cylinder];\n",
                           config != NULL ? connector_of(config)->schemes[0] : "unconfigured");
    return connection;
}

static struct object *draw_channel(struct drawing *drawing, const struct object *applier)
{
    struct object *channel = named_by(drawing, applier, "channel", &channel_kind);

    if (channel == NULL || !g_hash_table_add(drawing->drawn, channel))
        return channel;

    const struct object *source = draw_connection(drawing, channel, "source");
    put_worker(drawing->out, channel, channel->is_broken ? 0 : channel_delay(channel));
    put_edge(drawing->out, source, channel);
    return channel;
}

void drawing_show(struct object *graph, GString *out)
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    struct drawing drawing = {object_root(graph), drawn, out};

    put_id(g_string_append(out, "digraph "), graph);
    g_string_append(out, " {\n    rankdir=LR;\n    node [fontname=\"Helvetica\", fontsize=11, "
                         "margin=\"0.15,0.08\", style=filled, fillcolor=white];\n");
    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        const struct object *channel = draw_channel(&drawing, applier);
        put_worker(out, applier, applier->is_broken ? 0 : applier_delay(applier));
        put_edge(out, channel, applier);
        put_edge(out, applier, draw_connection(&drawing, applier, "target"));
    }
    g_string_append(out, "}\n");
}
