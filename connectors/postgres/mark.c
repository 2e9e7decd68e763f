#include "connectors/postgres/mark.h"

#include "connectors/postgres/place.h"
#include "connectors/postgres/target.h"

/* A message is sorted by where it ends, and so may come after a subtransaction's row that follows
 * it: the empty one takes that place. */
int postgres_mark(struct target *target, const char *trail, struct error *error)
{
    if (!target->is_decodable)
        return 0;

    g_autofree char *literal = link_literal(target->link, trail);
    if (link_run(target->link, error,
                 "SELECT pg_logical_emit_message(true, '" MARK_PREFIX "', %s),"
                 " pg_logical_emit_message(true, 'cdcfs', '')",
                 literal) == 0)
        return 0;
    if (link_failed_with(target->link, SQLSTATE_NO_PRIVILEGE)) {
        error->class = ERROR_FATAL;
        error_hint(error, "grant the role EXECUTE on pg_logical_emit_message");
    }
    return error_wrap(error, "cannot mark where the changes came from");
}

int postgres_is_place(struct target *target, const char *namespace G_GNUC_UNUSED, const char *place,
                      struct error *error)
{
    return place_is_here(target->link, place, error);
}
