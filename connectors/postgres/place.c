#include "connectors/postgres/place.h"

#include <inttypes.h>
#include <xxhash.h>

enum part {
    DATABASE,
    SLOT,
    ADDRESS,
    RUN,
    PARTS
};

static uint32_t hash_of(const char *text)
{
    return (uint32_t)XXH3_64bits(text, strlen(text));
}

static uint64_t hash_of_database(uint64_t system, uint64_t database)
{
    uint64_t stored = GUINT64_TO_LE(system);

    return XXH3_64bits_withSeed(&stored, sizeof stored, database) >> 16;
}

int site_fetch(struct link *link, struct site *site, struct error *error)
{
    g_autoptr(PGresult) found =
        link_query(link, error,
                   "SELECT concat_ws(' ', coalesce(host(inet_server_addr()), '127.0.0.1'),"
                   " current_setting('port'), left(pg_walfile_name(pg_current_wal_lsn()), 8)),"
                   " extract(epoch FROM pg_postmaster_start_time())");

    if (found == NULL)
        return -1;
    *site = (struct site){hash_of(PQgetvalue(found, 0, 0)), hash_of(PQgetvalue(found, 0, 1))};
    return 0;
}

void postgres_name_place(const struct checkpoint *checkpoint, const char *namespace G_GNUC_UNUSED,
                         GString *trail)
{
    struct resume resume;

    resume_parse(checkpoint, &resume);
    g_string_append_printf(trail, "%" PRIx64 ".%x.%x.%x",
                           hash_of_database(resume.identity.system, resume.identity.database),
                           hash_of(resume.slot), resume.site.address, resume.site.run);
}

const char *postgres_misses_marks(const struct checkpoint *checkpoint)
{
    struct resume resume;

    return resume_parse(checkpoint, &resume) && resume.misses_messages
               ? "upgrade it to PostgreSQL 14 or later"
               : NULL;
}

static bool parse(const char *word, uint64_t parts[PARTS])
{
    g_auto(GStrv) texts = g_strsplit(word, ".", -1);
    bool is_valid = g_strv_length(texts) == PARTS;

    for (int i = 0; is_valid && i < PARTS; i++)
        is_valid = g_ascii_string_to_unsigned(texts[i], 16, 0, UINT64_MAX, &parts[i], NULL);
    return is_valid;
}

/* A copy of the data directory's files has the source's slots, but nothing reads them. And a slot
 * that a DBA has named may have a namesake on any clone. */
static int has_slot(struct link *link, uint64_t hash, struct error *error)
{
    g_autoptr(PGresult) slots =
        link_query(link, error,
                   "SELECT slot_name, active AND slot_name ~ '^cdcfs_.*_[0-9a-f]{16}$'"
                   " FROM pg_replication_slots WHERE database = current_database()");

    for (int row = 0; slots != NULL && row < PQntuples(slots); row++) {
        const char *name = PQgetvalue(slots, row, 0);
        if (hash_of(name) != hash)
            continue;
        if (result_is_true(slots, row, 1))
            return 1;
        error_set(error, EAGAIN,
                  "cannot tell whether a change came from the target or from a clone of it: the "
                  "target has its slot %s, but another address",
                  name);
        error->class = ERROR_CONFLICT;
        return error_hint(error, "on a clone, drop that slot. Otherwise start the slot's channel, "
                                 "or reach the server at the address that the channel does");
    }
    return slots != NULL ? 0 : -1;
}

int place_is_here(struct link *link, const char *word, struct error *error)
{
    uint64_t parts[PARTS];
    struct site site;

    if (!parse(word, parts))
        return 0;

    g_autoptr(PGresult) own =
        link_query(link, error,
                   "SELECT system_identifier, oid FROM pg_control_system(), pg_database"
                   " WHERE datname = current_database()");
    if (own == NULL)
        return -1;
    if (parts[DATABASE] != hash_of_database(result_number(own, 0, 0), result_number(own, 0, 1)))
        return 0;
    if (site_fetch(link, &site, error) != 0)
        return -1;
    if (parts[RUN] == site.run || parts[ADDRESS] == site.address)
        return 1;
    return has_slot(link, parts[SLOT], error);
}
