#include "fs/scratch.h"

#include "core/base/secrets.h"
#include "core/tree/draft.h"
#include "core/tree/kinds.h"

enum {
    MOST_IN_A_DIRECTORY = 16
};

void scratch_ref(struct scratch *scratch)
{
    g_rc_box_acquire(scratch);
}

static void clear(void *data)
{
    struct scratch *scratch = data;

    object_unref(scratch->object);
    g_free(scratch->name);
    g_string_free(scratch->content, TRUE);
}

void scratch_unref(struct scratch *scratch)
{
    g_rc_box_release_full(scratch, clear);
}

struct scratch *scratch_find(struct filesystem *filesystem, const struct object *object,
                             const char *name)
{
    for (GList *each = filesystem->scratch_files; each != NULL; each = each->next) {
        struct scratch *scratch = each->data;
        if (scratch->object == object && strcmp(scratch->name, name) == 0)
            return scratch;
    }
    return NULL;
}

/* An editor's swap file has its lines between NULs. */
bool scratch_has_secret(const struct scratch *scratch)
{
    if (scratch->object->kind != &connection_kind)
        return false;

    g_autofree char *text = g_memdup2(scratch->content->str, scratch->content->len + 1);
    for (size_t i = 0; i < scratch->content->len; i++) {
        if (text[i] == '\0')
            text[i] = '\n';
    }
    return secrets_present(text);
}

static void drop(struct filesystem *filesystem, struct scratch *scratch)
{
    filesystem->scratch_files = g_list_remove(filesystem->scratch_files, scratch);
    scratch_unref(scratch);
}

/* Only what tools make: with any name allowed, `echo stop > contrl` would seem to work. */
static bool is_scratch_name(const char *name)
{
    return g_regex_match_simple("^([.#].*|config[.~_-].*|.*(~|\\.(tmp|new|bak))|sed.{6}|"
                                "(XX|tmp).{6,}|[0-9]{4,5})$",
                                name, G_REGEX_RAW, 0);
}

int scratch_create(struct filesystem *filesystem, const struct node *directory, const char *name,
                   struct scratch **created)
{
    unsigned siblings = 0;

    if (directory->collection != NULL || directory->object->kind->keys == NULL ||
        directory->object->is_gone || !is_scratch_name(name))
        return EPERM;
    for (GList *each = filesystem->scratch_files, *next; each != NULL; each = next) {
        struct scratch *other = each->data;
        next = each->next;
        siblings += other->object == directory->object;
        if (other->object->is_gone)
            drop(filesystem, other);
    }
    if (siblings >= MOST_IN_A_DIRECTORY)
        return EDQUOT;
    *created = g_rc_box_new(struct scratch);
    **created =
        (struct scratch){object_ref(directory->object), g_strdup(name), g_string_new(NULL), false};
    filesystem->scratch_files = g_list_prepend(filesystem->scratch_files, *created);
    return 0;
}

int scratch_unlink(struct filesystem *filesystem, const struct node *directory, const char *name)
{
    struct scratch *scratch = scratch_find(filesystem, directory->object, name);

    if (scratch == NULL || directory->collection != NULL)
        return EPERM;
    drop(filesystem, scratch);
    return 0;
}

static int become_config(struct filesystem *filesystem, struct scratch *scratch)
{
    struct error error;

    draft_start_edit(scratch->object);
    if (draft_write(scratch->object, slice_of(scratch->content), &error) != 0)
        return error.code;
    scratch->is_config = true;
    drop(filesystem, scratch);
    return 0;
}

/* An editor that moves `config` aside gets a copy: `config` itself always stays. */
int scratch_rename(struct filesystem *filesystem, const struct node *directory, const char *name,
                   const char *new_name, bool may_replace)
{
    struct node from;
    struct node to;

    if (!node_find(filesystem, directory, name, &from))
        return ENOENT;
    if (from.scratch == NULL && (from.file == NULL || !from.file->is_config))
        return EPERM;
    if (strcmp(name, new_name) == 0)
        return 0;
    if (node_find(filesystem, directory, new_name, &to)) {
        if (!may_replace)
            return EEXIST;
        if (from.scratch != NULL && to.file != NULL && to.file->is_config)
            return become_config(filesystem, from.scratch);
        if (to.scratch == NULL)
            return EPERM;
        drop(filesystem, to.scratch);
    }
    if (from.scratch == NULL) {
        int result = scratch_create(filesystem, directory, new_name, &to.scratch);
        if (result == 0)
            draft_show(directory->object, to.scratch->content);
        return result;
    }
    if (!is_scratch_name(new_name))
        return EPERM;
    g_free(from.scratch->name);
    from.scratch->name = g_strdup(new_name);
    return 0;
}
