#include "core/watch/alarms.h"

#include "core/base/store.h"
#include "core/base/words.h"
#include "core/tree/draft.h"
#include "core/tree/root.h"
#include "core/watch/hook.h"
#include "core/watch/journal.h"

#include <inttypes.h>

struct alarm {
    char *path;
    const char *name;
    char *text;
};

/* Both map "path name" to a struct alarm. */
struct alarms {
    GTree *firing;
    GTree *raised; /* in the round under way */
};

static void free_alarm(void *data)
{
    struct alarm *alarm = data;

    g_free(alarm->path);
    g_free(alarm->text);
    g_free(alarm);
}

static GTree *new_set(void)
{
    return g_tree_new_full(words_compare, NULL, g_free, free_alarm);
}

struct alarms *alarms_new(void)
{
    struct alarms alarms = {new_set(), new_set()};

    return g_memdup2(&alarms, sizeof alarms);
}

void alarms_free(struct alarms *alarms)
{
    g_tree_unref(alarms->firing);
    g_tree_unref(alarms->raised);
    g_free(alarms);
}

void alarm_raise(struct object *object, const char *name, const char *format, ...)
{
    struct alarm alarm = {g_strdup(object->parent != NULL ? object->path : "/"), name, NULL};
    va_list arguments;

    va_start(arguments, format);
    alarm.text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_tree_insert(root_of(object)->alarms->raised, g_strconcat(alarm.path, " ", name, NULL),
                  g_memdup2(&alarm, sizeof alarm));
}

void alarm_on_delay(struct object *object, int64_t microseconds)
{
    /* A group takes up its draft only when it is opened, and one that nobody opens matters most. */
    g_autoptr(config_ref_t) draft = object->kind->runner == NULL && draft_is_changed(object)
                                        ? draft_parse(object, &(struct error){0})
                                        : NULL;
    const struct config *config = draft != NULL ? draft : object->active;

    if (config != NULL && microseconds > (int64_t)config_number(config, "alarm_delay"))
        alarm_raise(object, "delay", "%" PRId64 "s behind, and alarm_delay is %s",
                    microseconds / G_USEC_PER_SEC, config_text(config, "alarm_delay"));
}

/* Twice min_free, so that it comes before needed events go or capture pauses. */
static void check_disk(struct object *root)
{
    uint64_t left = store_free_bytes(root->directory);
    const struct config *settings = root_of(root)->settings;

    if (left / 2 < config_number(settings, "min_free"))
        alarm_raise(root, "disk", "the disk has %" PRIu64 "M of space left, and min_free is %s",
                    left >> 20, config_text(settings, "min_free"));
}

/* Tells of those in `set` that are not in `other`. */
static void announce(struct object *root, GTree *set, GTree *other, const char *change)
{
    for (GTreeNode *each = g_tree_node_first(set); each != NULL; each = g_tree_node_next(each)) {
        const struct alarm *alarm = g_tree_node_value(each);
        if (g_tree_lookup(other, g_tree_node_key(each)) != NULL)
            continue;
        g_autofree char *text = g_strdup_printf("%s %s: %s", change, alarm->name, alarm->text);
        journal_note(root, alarm->path, "alarm", text, NULL);
        hook_run(root, (const char *[]){change, alarm->path, alarm->name, alarm->text, NULL});
    }
}

void alarms_update(struct object *root)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);
    struct alarms *alarms = root_of(root)->alarms;

    check_disk(root);
    if (root->unmet != NULL)
        alarm_raise(root, "abnormal", "%s", root->unmet->message);
    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        if (object->unmet != NULL)
            alarm_raise(object, "abnormal", "%s", object->unmet->message);
        if (!object->is_broken && object->kind->raise_alarms == NULL && object->supervisor == NULL)
            continue;
        journal_note_state(object);
        if (object->condition.code != 0) {
            struct error condition = object->condition;
            alarm_raise(object, "abnormal", "%s", error_censor(&condition)->message);
        }
        if (!object->is_broken && object->kind->raise_alarms != NULL)
            object->kind->raise_alarms(object);
    }
    announce(root, alarms->firing, alarms->raised, "cleared");
    announce(root, alarms->raised, alarms->firing, "firing");
    g_tree_unref(alarms->firing);
    alarms->firing = alarms->raised;
    alarms->raised = new_set();
}

void alarms_show(struct object *root, GString *out)
{
    alarms_update(root);
    for (GTreeNode *each = g_tree_node_first(root_of(root)->alarms->firing); each != NULL;
         each = g_tree_node_next(each))
        g_string_append_printf(out, "%s: %s\n", (char *)g_tree_node_key(each),
                               ((struct alarm *)g_tree_node_value(each))->text);
}

void alarms_for_each(struct object *root,
                     void (*take)(void *data, const char *path, const char *name), void *data)
{
    for (GTreeNode *each = g_tree_node_first(root_of(root)->alarms->firing); each != NULL;
         each = g_tree_node_next(each)) {
        const struct alarm *alarm = g_tree_node_value(each);
        take(data, alarm->path, alarm->name);
    }
}
