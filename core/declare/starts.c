#include "core/declare/starts.h"

#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/root.h"
#include "core/tree/supervisor.h"

enum {
    RETRY_SECONDS = 2,
    RETRY_RUNNING_SECONDS = 30 /* each try interrupts the config that it still runs */
};

struct due_start {
    int64_t time;
    bool is_under_way;
};

GHashTable *starts_new(void)
{
    return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)object_unref, g_free);
}

void starts_set_unmet(struct object *object, const struct error *error)
{
    g_free(object->unmet);
    object->unmet = error != NULL ? g_memdup2(error, sizeof *error) : NULL;
}

/* A graph has none of its own: it passes them on. */
static const struct verb *start_verb(const struct kind *kind)
{
    for (const struct verb *verb = kind->verbs;
         kind->keys != NULL && verb != NULL && verb->name != NULL; verb++) {
        if (strcmp(verb->name, "start") == 0)
            return verb;
    }
    return NULL;
}

bool starts_are_for(const struct kind *kind)
{
    return start_verb(kind) != NULL;
}

void starts_add(struct object *object)
{
    g_hash_table_insert(root_of(object)->starts, object_ref(object), g_new0(struct due_start, 1));
}

bool starts_cancel(struct object *object)
{
    return g_hash_table_remove(root_of(object)->starts, object);
}

static void on_started(void *data, const struct error *error)
{
    struct object *object = data;
    GHashTable *all = root_of(object)->starts;
    struct due_start *due = g_hash_table_lookup(all, object);

    if (due != NULL && due->is_under_way) {
        bool runs = object->supervisor != NULL && supervisor_should_run(object);
        due->time = g_get_monotonic_time() +
                    (runs ? RETRY_RUNNING_SECONDS : RETRY_SECONDS) * G_TIME_SPAN_SECOND;
        due->is_under_way = false;
        starts_set_unmet(object, error);
        if (error == NULL)
            g_hash_table_remove(all, object);
        starts_run_due(object_root(object));
    }
    object_unref(object);
}

/* An applier can start only once its channel has. */
static bool awaits_channel(struct object *object, GHashTable *all)
{
    g_autofree char *name = config_peek(object->draft, "channel");
    struct object *channel =
        name != NULL ? object_child(object_root(object), &channel_kind, name) : NULL;

    return channel != NULL && channel != object && channel->unmet == NULL &&
           g_hash_table_contains(all, channel);
}

void starts_run_due(struct object *root)
{
    GHashTable *all = root_of(root)->starts;
    g_autoptr(GPtrArray) objects =
        g_hash_table_size(all) > 0 ? object_descendants(root, NULL) : g_ptr_array_new();

    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        struct due_start *due = g_hash_table_lookup(all, object);
        if (due == NULL || due->is_under_way || due->time > g_get_monotonic_time() ||
            awaits_channel(object, all))
            continue;
        due->is_under_way = true;
        verb_call(start_verb(object->kind), object, NULL,
                  request_new(on_started, object_ref(object)));
    }
}

void starts_note_verb(struct object *object, const char *verb)
{
    GHashTable *all = root_of(object)->starts;

    if (!g_hash_table_contains(all, object))
        return;
    if (strcmp(verb, "stop") == 0 || strcmp(verb, "start") == 0 || strcmp(verb, "restart") == 0)
        starts_set_unmet(object, NULL);
    if (strcmp(verb, "stop") == 0)
        g_hash_table_remove(all, object);
}
