#include "core/declare/declared.h"

#include "core/base/store.h"
#include "core/declare/declaration.h"
#include "core/declare/starts.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/life.h"
#include "core/tree/root.h"
#include "core/tree/supervisor.h"
#include "core/watch/journal.h"

/* Not empty while the object is declared, so that a later mount knows that its file has gone. */
#define MARK_FILE "declared"

struct reading {
    bool is_at_mount;
    GHashTable *found;              /* the objects that are declared now */
    GPtrArray *changed_connections; /* their names */
};

static bool is_marked(const struct object *object)
{
    struct error ignored;
    g_autoptr(GString) mark = store_read(object->directory, MARK_FILE, &ignored);

    return mark != NULL && mark->len > 0;
}

/* Errs towards yes, since a start with the same configs changes nothing. */
static bool names_changed_connection(const struct reading *reading, const struct object *object)
{
    for (guint i = 0; i < reading->changed_connections->len; i++) {
        if (strstr(object->draft, reading->changed_connections->pdata[i]) != NULL)
            return true;
    }
    return false;
}

static bool is_owed_start(const struct reading *reading, struct object *object, bool has_changed)
{
    const char *state = status_state(object);

    if (!starts_are_for(object->kind) || strcmp(state, "cut-over") == 0)
        return false;
    if (has_changed)
        return true;
    if (strcmp(state, "stopped") == 0)
        return reading->is_at_mount;
    return draft_is_changed(object) || names_changed_connection(reading, object) ||
           (reading->is_at_mount && (object->supervisor == NULL || !supervisor_should_run(object)));
}

static int rewrite(struct reading *reading, struct object *object, const GString *text,
                   bool was_owed, struct error *error)
{
    bool is_new = !is_marked(object);
    bool differs = text->len != strlen(object->draft) || strcmp(text->str, object->draft) != 0;

    if ((is_new && store_write_text(object->directory, MARK_FILE, "yes\n", error) != 0) ||
        (differs && draft_replace(object, slice_of(text), error) != 0))
        return -1;
    if (is_new || differs) {
        object_set_outcome(object, NULL);
        journal_note(object, object->path, "declared", is_new ? "new" : "changed", NULL);
    }
    if (object->kind->keys == NULL || object->is_broken)
        return 0;

    g_autoptr(config_ref_t) config = draft_parse(object, error);
    if (config == NULL)
        return -1;
    if (object->active != NULL && !draft_is_changed(object))
        config_vouch_for(object->active);
    if (object->kind == &connection_kind &&
        (differs || (reading->is_at_mount && draft_is_changed(object))))
        g_ptr_array_add(reading->changed_connections, object->name);
    if (was_owed || is_owed_start(reading, object, is_new || differs))
        starts_add(object);
    return 0;
}

/* With a problem in its file, the object keeps the config that it had. */
static void declare(struct reading *reading, struct object *object,
                    const struct declaration *declaration)
{
    struct error error = declaration->problem;
    bool was_owed = starts_cancel(object);

    g_hash_table_add(reading->found, object);
    object->is_declared = true;
    starts_set_unmet(object, NULL);
    if (error.code != 0 || rewrite(reading, object, declaration->text, was_owed, &error) != 0)
        starts_set_unmet(object, &error);
}

/* What is below a directory that cannot be read may still be declared. */
static void keep_below(struct reading *reading, struct object *object)
{
    g_autoptr(GPtrArray) below = object_descendants(object, NULL);

    for (guint i = 0; i < below->len; i++)
        g_hash_table_add(reading->found, below->pdata[i]);
}

static void declare_all(struct reading *reading, struct object *parent,
                        const GPtrArray *declarations)
{
    for (guint i = 0; i < declarations->len; i++) {
        const struct declaration *declaration = declarations->pdata[i];
        struct object *object = object_child(parent, declaration->kind, declaration->name);
        bool declares = declaration->text != NULL || declaration->problem.code != 0;
        struct error error;

        if (object == NULL && !declares && declaration->children->len == 0)
            continue;
        if (object == NULL)
            object = life_create(parent, declaration->kind, declaration->name, &error);
        if (object == NULL || object->is_being_removed) {
            journal_note(parent, declaration->path, "declared",
                         object == NULL ? error.message : "it is being removed", NULL);
            continue;
        }
        if (declares)
            declare(reading, object, declaration);
        if (declaration->problem.code != 0 && declaration->children->len == 0)
            keep_below(reading, object);
        declare_all(reading, object, declaration->children);
    }
}

/* If the mark stays, the next reading tries again. */
static void on_stopped(void *data, const struct error *error)
{
    struct object *object = data;
    struct error ignored;

    if (error == NULL && !object->is_declared && !object->is_gone)
        store_write_text(object->directory, MARK_FILE, "", &ignored);
    object_unref(object);
}

static void let_go(struct object *object)
{
    struct request *request = request_new(on_stopped, object_ref(object));

    object->is_declared = false;
    starts_cancel(object);
    starts_set_unmet(object, NULL);
    journal_note(object, object->path, "declared", "gone", NULL);
    if (starts_are_for(object->kind) && !object->is_broken)
        control_run(object, "stop", request);
    else
        request_finish(request, NULL);
}

void declared_take_up(struct object *root, bool is_at_mount)
{
    const char *directory = root_of(root)->config_directory;
    struct error error;
    g_autoptr(GPtrArray) declarations =
        directory != NULL ? declarations_read(directory, &error) : g_ptr_array_new();
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) changed_connections = g_ptr_array_new();
    struct reading reading = {is_at_mount, found, changed_connections};

    starts_set_unmet(root, declarations == NULL ? &error : NULL);
    if (declarations != NULL)
        declare_all(&reading, root, declarations);

    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);
    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        if (declarations == NULL)
            object->is_declared |= is_marked(object);
        else if (!g_hash_table_contains(found, object) &&
                 (object->is_declared || is_marked(object)))
            let_go(object);
    }
    starts_run_due(root);
}
