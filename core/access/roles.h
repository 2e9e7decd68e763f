/* Who has which role: by the groups that cdcfs.conf names, and by `chown`. */
#pragma once

#include "core/tree/object.h"

#define ROLE_KEYS                                                                                  \
    {.name = "admin_group"}, {.name = "duty_group"},                                               \
    {                                                                                              \
        .name = "reader_group"                                                                     \
    }

enum {
    ROLE_COUNT = 3
};

struct role_group {
    enum role role;
    gid_t gid;
};

/* Those that are named, with the admin's last. */
struct roles {
    struct role_group groups[ROLE_COUNT];
    size_t count;
};

int roles_read(struct roles *roles, const struct config *settings, struct error *error);

/* Root and the daemon's own account have the admin role, whatever their groups. */
bool roles_are_innate(uid_t uid);
unsigned roles_of_groups(const struct roles *roles, const gid_t *groups, size_t count);

/* What becomes of an account's roles at an object, which may have been given away. */
unsigned roles_at(const struct object *object, uid_t uid, unsigned roles);

int owner_load(struct object *object, struct error *error);
/* Durably. The daemon's own account takes the object back. */
int owner_set(struct object *object, uid_t uid, struct error *error);
bool owner_has_any_below(struct object *top, uid_t uid);
