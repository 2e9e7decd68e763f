#include "core/tree/object.h"

#include "core/base/words.h"
#include "core/tree/stream.h"
#include "core/tree/supervisor.h"

#include <string.h>

struct object *object_new(const struct kind *kind, struct object *parent, const char *name)
{
    struct object *object = g_rc_box_new0(struct object);

    object->kind = kind;
    object->name = g_strdup(name);
    object->draft = g_strdup("");
    object->modified = g_get_real_time();
    for (size_t i = 0; kind->children[i] != NULL; i++)
        object->children[i] = g_tree_new_with_data(words_compare, NULL);
    if (parent == NULL) {
        object->path = g_strdup("");
        return object;
    }
    object->parent = object_ref(parent);
    object->path = g_build_filename(parent->path, kind->directory, name, NULL);
    object->directory = g_build_filename(parent->directory, kind->directory, name, NULL);
    g_tree_insert(object_children(parent, kind), object->name, object);
    return object;
}

struct object *object_ref(struct object *object)
{
    return g_rc_box_acquire(object);
}

static void clear(void *data)
{
    struct object *object = data;

    if (object->own != NULL && object->kind->free != NULL)
        object->kind->free(object);
    supervisor_free(object->supervisor);
    for (size_t i = 0; i < MAX_CHILD_KINDS; i++)
        g_clear_pointer(&object->children[i], g_tree_unref);
    config_unref(object->active);
    g_free(object->unmet);
    g_free(object->secrets);
    g_free(object->draft);
    g_free(object->directory);
    g_free(object->path);
    g_free(object->name);
    g_clear_pointer(&object->parent, object_unref);
}

void object_unref(struct object *object)
{
    g_rc_box_release_full(object, clear);
}

void object_detach(struct object *object, int code)
{
    object->is_gone = true;
    for (size_t i = 0; object->kind->children[i] != NULL; i++) {
        GTreeNode *first;
        while ((first = g_tree_node_first(object->children[i])) != NULL)
            object_detach(g_tree_node_value(first), code);
    }
    streams_cut_off(object, code);
    if (object->parent != NULL)
        g_tree_remove(object_children(object->parent, object->kind), object->name);
    object_unref(object);
}

struct object *object_root(struct object *object)
{
    while (object->parent != NULL)
        object = object->parent;
    return object;
}

GTree *object_children(const struct object *parent, const struct kind *kind)
{
    size_t index = 0;

    while (parent->kind->children[index] != kind)
        index++;
    return parent->children[index];
}

struct object *object_child(const struct object *parent, const struct kind *kind, const char *name)
{
    return g_tree_lookup(object_children(parent, kind), name);
}

/* Derived objects are many, so they count only when asked for by their kind. */
static bool leads_to(const struct kind *from, const struct kind *kind)
{
    bool leads = kind != NULL ? from == kind : !from->is_derived;

    for (size_t i = 0; !leads && from->children[i] != NULL; i++)
        leads = leads_to(from->children[i], kind);
    return leads;
}

static void collect(struct object *top, const struct kind *kind, GPtrArray *found)
{
    for (size_t i = 0; top->kind->children[i] != NULL; i++) {
        if (!leads_to(top->kind->children[i], kind))
            continue;
        for (GTreeNode *node = g_tree_node_first(top->children[i]); node != NULL;
             node = g_tree_node_next(node)) {
            struct object *child = g_tree_node_value(node);
            if (kind == NULL || child->kind == kind)
                g_ptr_array_add(found, object_ref(child));
            collect(child, kind, found);
        }
    }
}

GPtrArray *object_descendants(struct object *top, const struct kind *kind)
{
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)object_unref);

    collect(top, kind, found);
    return found;
}

struct object *object_find(struct object *from, const struct kind *kind, const char *name,
                           struct error *error)
{
    GTree *all = object_children(object_root(from), kind);
    struct object *found = g_tree_lookup(all, name);

    if (found != NULL)
        return object_check_usable(found, error) == 0 ? found : NULL;

    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(all); node != NULL; node = g_tree_node_next(node))
        g_ptr_array_add(known, g_tree_node_key(node));
    words_unknown(kind->noun, name, known, error);
    if (known->len == 0)
        error_hint(error, "make it first: mkdir %s/%s", kind->directory, name);
    error->code = ENOENT;
    return NULL;
}

int object_check_unnamed(struct object *object, const struct kind *user_kind, const char *key,
                         struct error *error)
{
    g_autoptr(GPtrArray) users = object_descendants(object_root(object), user_kind);

    for (guint i = 0; i < users->len; i++) {
        const struct object *user = users->pdata[i];
        g_autofree char *drafted = config_peek(user->draft, key);
        if (g_strcmp0(drafted, object->name) == 0 ||
            (user->active != NULL && config_is(user->active, key, object->name))) {
            error_set(error, EBUSY, "%s uses this %s", user->path, object->kind->noun);
            return error_hint(error, "remove that first, or start it with another %s", key);
        }
    }
    return 0;
}

int object_check_usable(const struct object *object, struct error *error)
{
    if (object->is_gone)
        return error_set(error, ESTALE, "%s has been removed", object->path);
    if (object->is_being_removed)
        return error_set(error, EBUSY, "%s is being removed", object->path);
    if (!object->is_broken)
        return 0;
    *error = object->condition;
    return -1;
}

struct continuation {
    struct object *object;
    struct request *request;
    object_continuation *then;
};

static void go_on(void *data, const struct error *error)
{
    g_autofree struct continuation *next = data;
    struct error unusable;

    if (object_check_usable(next->object, &unusable) != 0 && error == NULL)
        error = &unusable;
    next->then(next->object, next->request, error);
    object_unref(next->object);
}

struct request *object_then(struct object *object, struct request *request,
                            object_continuation *then)
{
    struct continuation next = {object_ref(object), request, then};

    return request_step(request, go_on, g_memdup2(&next, sizeof next));
}

void object_set_outcome(struct object *object, const struct error *error)
{
    if (error == NULL) {
        object->outcome.code = 0;
    } else if (error->code != EINTR) {
        object->outcome = *error;
        object->outcome_time = g_get_monotonic_time();
    }
}

/* A failed write stays in `error` beside the condition for long enough to be read. A recovery
 * outdates it, and also the failure of a verb that the parent passed on. */
void object_set_condition(struct object *object, const struct error *error)
{
    if (error != NULL) {
        object->condition = *error;
        if (g_get_monotonic_time() - object->outcome_time > G_TIME_SPAN_MINUTE)
            object->outcome.code = 0;
    } else if (object->condition.code != 0) {
        object->condition.code = object->outcome.code = 0;
        if (object->parent->kind->runner == NULL)
            object->parent->outcome.code = 0;
    }
}
