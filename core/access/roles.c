#include "core/access/roles.h"

#include "core/base/store.h"
#include "core/base/words.h"

#include <grp.h>
#include <unistd.h>

#define OWNER_FILE "owner"

static bool parse_id(const char *text, id_t *id)
{
    uint64_t number;

    if (!words_to_number(text, &number) || number >= (id_t)-1)
        return false;
    *id = (id_t)number;
    return true;
}

static int find_group(const char *name, gid_t *gid, struct error *error)
{
    const struct group *group = getgrnam(name);

    if (group != NULL)
        *gid = group->gr_gid;
    if (group != NULL || parse_id(name, gid))
        return 0;
    error_set(error, ENOENT, "there is no group \"%s\"", name);
    return error_hint(error, "name one that `getent group` knows, or give its number");
}

int roles_read(struct roles *roles, const struct config *settings, struct error *error)
{
    static const struct {
        const char *key;
        enum role role;
    } keys[ROLE_COUNT] = {
        {"duty_group", ROLE_DUTY}, {"reader_group", ROLE_READER}, {"admin_group", ROLE_ADMIN}};

    *roles = (struct roles){0};
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        const char *name = config_text(settings, keys[i].key);
        gid_t gid;
        if (name == NULL)
            continue;
        if (find_group(name, &gid, error) != 0)
            return error_wrap(error, "%s", keys[i].key);
        roles->groups[roles->count++] = (struct role_group){keys[i].role, gid};
    }
    return 0;
}

bool roles_are_innate(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

unsigned roles_of_groups(const struct roles *roles, const gid_t *groups, size_t count)
{
    unsigned held = 0;

    for (size_t i = 0; i < roles->count; i++) {
        for (size_t j = 0; j < count; j++)
            held |= groups[j] == roles->groups[i].gid ? roles->groups[i].role : 0;
    }
    return held;
}

unsigned roles_at(const struct object *object, uid_t uid, unsigned roles)
{
    if (!object->is_given)
        return roles;
    return object->owner == uid ? roles | ROLE_READER : roles & ~(unsigned)ROLE_READER;
}

/* An object whose owner is in doubt is root's alone. */
int owner_load(struct object *object, struct error *error)
{
    if (!object->kind->can_be_given)
        return 0;

    g_autoptr(GString) text = store_read(object->directory, OWNER_FILE, error);
    object->is_given = text == NULL || text->len > 0;
    if (text == NULL)
        return -1;
    if (!object->is_given || parse_id(g_strchomp(text->str), &object->owner))
        return 0;
    error_set(error, EIO, "%s/" OWNER_FILE " is damaged", object->directory);
    return error_hint(error, "chown the %s, and mount again", object->kind->noun);
}

int owner_set(struct object *object, uid_t uid, struct error *error)
{
    bool is_given = uid != geteuid();
    g_autofree char *text = is_given ? g_strdup_printf("%u\n", uid) : g_strdup("");

    if (object->is_gone)
        return object_check_usable(object, error);
    if (store_write_text(object->directory, OWNER_FILE, text, error) != 0)
        return -1;
    object->is_given = is_given;
    object->owner = uid;
    return 0;
}

bool owner_has_any_below(struct object *top, uid_t uid)
{
    g_autoptr(GPtrArray) below = object_descendants(top, NULL);

    for (guint i = 0; i < below->len; i++) {
        const struct object *object = below->pdata[i];
        if (object->is_given && object->owner == uid)
            return true;
    }
    return false;
}
