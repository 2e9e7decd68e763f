#include "core/tree/life.h"

#include "core/access/roles.h"
#include "core/base/store.h"
#include "core/tree/draft.h"
#include "core/tree/errand.h"
#include "core/tree/supervisor.h"

#include <inttypes.h>
#include <sys/random.h>

#define ID_FILE "id"

/* An object is built, and taken apart, under a name that loading sweeps away. */
#define SCRAP_NAME ".scrap"

int life_check_name(const char *name, struct error *error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");

    if (length > 0 && length <= OBJECT_NAME_MAX && name[length] == '\0')
        return 0;
    error_set(error, strlen(name) > OBJECT_NAME_MAX ? ENAMETOOLONG : EINVAL,
              "\"%s\" cannot be a name", name);
    return error_hint(error, "use 1 to %d of A-Z a-z 0-9 _ -", OBJECT_NAME_MAX);
}

static int read_id(struct object *object, struct error *error)
{
    g_autoptr(GString) text = store_read(object->directory, ID_FILE, error);

    if (text == NULL)
        return -1;
    if (g_ascii_string_to_unsigned(g_strchomp(text->str), 16, 0, UINT64_MAX, &object->id, NULL))
        return 0;
    error_set(error, EIO, "%s/" ID_FILE " is missing or damaged", object->directory);
    return error_hint(error, "restore it from a backup, or rmdir the %s", object->kind->noun);
}

static struct object *load(struct object *parent, const struct kind *kind, const char *name)
{
    struct object *object = object_new(kind, parent, name);
    struct error error;

    if (kind->runner != NULL)
        object->supervisor = supervisor_new(object);
    if (owner_load(object, &error) != 0 || read_id(object, &error) != 0 ||
        draft_load(object, &error) != 0 ||
        (kind->open != NULL && kind->open(object, &error) != 0) ||
        (kind->runner != NULL && supervisor_load(object, &error) != 0)) {
        object->is_broken = true;
        object_set_condition(object, &error);
    }
    life_load_children(object);
    return object;
}

void life_load_children(struct object *parent)
{
    for (const struct kind *const *kind = parent->kind->children; *kind != NULL; kind++) {
        g_autofree char *path = g_build_filename(parent->directory, (*kind)->directory, NULL);
        g_autofree char *scrap = g_build_filename(path, SCRAP_NAME, NULL);
        struct error not_an_object;
        const char *name;

        store_remove_tree(scrap);
        g_autoptr(GDir) names = g_dir_open(path, 0, NULL);
        while (names != NULL && (name = g_dir_read_name(names)) != NULL) {
            if (life_check_name(name, &not_an_object) == 0)
                load(parent, *kind, name);
        }
    }
}

static int build(struct object *parent, const struct kind *kind, const char *name,
                 struct error *error)
{
    g_autofree char *siblings = g_build_filename(parent->directory, kind->directory, NULL);
    g_autofree char *scrap = g_build_filename(siblings, SCRAP_NAME, NULL);
    uint64_t id;

    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return error_system(error, "cannot draw a random id");

    g_autofree char *id_text = g_strdup_printf("%016" PRIx64 "\n", id);
    store_remove_tree(scrap);
    if (store_make_directory(parent->directory, kind->directory, error) != 0 ||
        store_make_directory(siblings, SCRAP_NAME, error) != 0 ||
        store_write_text(scrap, ID_FILE, id_text, error) != 0 ||
        (kind->create != NULL && kind->create(parent, scrap, id, error) != 0))
        return -1;
    return store_rename(siblings, SCRAP_NAME, name, error);
}

struct object *life_create(struct object *parent, const struct kind *kind, const char *name,
                           struct error *error)
{
    if (kind->is_derived)
        error_set(error, EPERM, "a %s cannot be made here", kind->noun);
    else if (object_child(parent, kind, name) != NULL)
        error_set(error, EEXIST, "%s exists already", name);
    else if (life_check_name(name, error) == 0 && object_check_usable(parent, error) == 0 &&
             build(parent, kind, name, error) == 0)
        return load(parent, kind, name);
    return NULL;
}

struct removal {
    struct object *object;
    struct request *request;
};

static int delete_directory(const struct object *object, struct error *error)
{
    g_autofree char *siblings = g_path_get_dirname(object->directory);
    g_autofree char *scrap = g_build_filename(siblings, SCRAP_NAME, NULL);

    store_remove_tree(scrap);
    if (store_rename(siblings, object->name, SCRAP_NAME, error) != 0)
        return -1;
    store_remove_tree(scrap);
    return 0;
}

static void on_released(void *data, const struct error *error)
{
    g_autofree struct removal *removal = data;
    struct object *object = removal->object;
    struct error failure;

    object->is_being_removed = false;
    if (error == NULL && delete_directory(object, &failure) != 0)
        error = &failure;
    if (error == NULL && !object->is_gone) {
        object_detach(object, ESTALE);
    } else {
        object_set_outcome(object, error);
        supervisor_resume(object);
    }
    request_finish(removal->request, error);
    object_unref(object);
}

static void on_halted(void *data, const struct error *error)
{
    struct removal *removal = data;
    struct object *object = removal->object;
    struct error failure;

    if (error == NULL && object->is_gone) {
        error_set(&failure, ESHUTDOWN, "the daemon is stopping");
        error = &failure;
    }
    if (error == NULL && object->kind->release != NULL)
        object->kind->release(object, request_step(removal->request, on_released, removal));
    else
        on_released(removal, error);
}

static int check_unneeded(struct object *object, struct error *error)
{
    g_autoptr(GPtrArray) all = object_descendants(object_root(object), NULL);

    for (guint i = 0; i < all->len; i++) {
        struct object *user = all->pdata[i];
        if (user->kind->needs != NULL && user->kind->needs(user, object)) {
            error_set(error, EBUSY, "%s uses this %s", user->path, object->kind->noun);
            return error_hint(error, "remove that first, or start it with another");
        }
    }
    return object->kind->check_unused != NULL ? object->kind->check_unused(object, error) : 0;
}

static int check_removable(struct object *object, struct error *error)
{
    g_autoptr(GPtrArray) below = object_descendants(object, NULL);

    if (object->kind->is_derived)
        return error_set(error, EPERM, "a %s cannot be removed here", object->kind->noun);
    if (object->is_declared)
        return draft_refuse_as_declared(object, error);
    if (object->is_being_removed)
        return object_check_usable(object, error);
    if (below->len > 0) {
        const struct object *child = below->pdata[0];
        error_set(error, EBUSY, "this %s still has the %s %s", object->kind->noun,
                  child->kind->noun, child->name);
        return error_hint(error, "rmdir %s", child->path);
    }
    return check_unneeded(object, error);
}

void life_remove(struct object *object, struct request *request)
{
    struct error error;

    if (check_removable(object, &error) != 0) {
        object_set_outcome(object, &error);
        request_finish(request, &error);
        return;
    }

    struct removal removal = {object_ref(object), request};
    object->is_being_removed = true;
    errands_cancel(object);
    supervisor_halt(object, request_step(request, on_halted, g_memdup2(&removal, sizeof removal)));
}
