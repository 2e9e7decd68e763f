#include "connectors/postgres/resume.h"

#include "core/engine/source.h"

#include <inttypes.h>

uint64_t lsn_parse(const char *text)
{
    char *slash;
    uint64_t high = strtoull(text, &slash, 16);

    return *slash == '/' ? high << 32 | strtoull(slash + 1, NULL, 16) : 0;
}

static char *write_hex(char *at, uint32_t number)
{
    for (int digit = ((int)g_bit_storage(number) - 1) / 4; digit >= 0; digit--)
        *at++ = "0123456789ABCDEF"[number >> 4 * digit & 15];
    return at;
}

char *lsn_format(uint64_t lsn, char text[LSN_SIZE])
{
    char *at = write_hex(text, (uint32_t)(lsn >> 32));

    *at++ = '/';
    *write_hex(at, (uint32_t)lsn) = '\0';
    return text;
}

bool resume_parse(const struct checkpoint *checkpoint, struct resume *resume)
{
    enum {
        FIELDS_WITHOUT_SITE = 6,
        FIELDS = 9
    };
    g_auto(GStrv) fields = g_strsplit(checkpoint->resume, " ", -1);
    guint count = g_strv_length(fields);

    *resume = (struct resume){.watermark = lsn_parse(checkpoint->position)};
    if (count != FIELDS_WITHOUT_SITE && count != FIELDS)
        return false;
    resume->identity.system = g_ascii_strtoull(fields[0], NULL, 16);
    resume->identity.timeline = g_ascii_strtoull(fields[1], NULL, 16);
    resume->identity.database = g_ascii_strtoull(fields[2], NULL, 16);
    resume->last_commit = g_ascii_strtoull(fields[3], NULL, 16);
    resume->last_commit_time = (int64_t)g_ascii_strtoull(fields[4], NULL, 16);
    g_strlcpy(resume->slot, fields[5], sizeof resume->slot);
    if (count == FIELDS) {
        resume->site.address = (uint32_t)g_ascii_strtoull(fields[6], NULL, 16);
        resume->site.run = (uint32_t)g_ascii_strtoull(fields[7], NULL, 16);
        resume->misses_messages = *fields[8] == '1';
    }
    return true;
}

void resume_format(const struct resume *resume, struct checkpoint *checkpoint)
{
    lsn_format(resume->watermark, checkpoint->position);
    g_snprintf(checkpoint->resume, sizeof checkpoint->resume,
               "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s %x %x %d",
               resume->identity.system, resume->identity.timeline, resume->identity.database,
               resume->last_commit, (uint64_t)resume->last_commit_time, resume->slot,
               resume->site.address, resume->site.run, resume->misses_messages);
}

int identity_fetch(struct link *link, struct identity *identity, uint64_t *wal_end,
                   struct error *error)
{
    g_autoptr(PGresult) system = link_query(link, error, "IDENTIFY_SYSTEM");
    g_autoptr(PGresult) database =
        system == NULL
            ? NULL
            : link_query(link, error,
                         "SELECT oid FROM pg_database WHERE datname = current_database()");

    if (database == NULL)
        return -1;
    *identity = (struct identity){result_number(system, 0, 0), result_number(system, 0, 1),
                                  result_number(database, 0, 0)};
    *wal_end = lsn_parse(PQgetvalue(system, 0, 2));
    return 0;
}

int fail_as_gap(struct error *error)
{
    error->code = ESOURCEGAP;
    return error_hint(error, "if that cannot be undone, `echo skip-gap > control` on the channel "
                             "goes on from now: every table gets a gap event, and needs a new "
                             "snapshot or copy");
}

int identity_check(const struct identity *found, const struct identity *expected,
                   struct error *error)
{
    if (memcmp(found, expected, sizeof *found) == 0)
        return 0;
    error_set(
        error, 0,
        "gap: this is not the source that the log came from; it has been restored, promoted or "
        "replaced (system %" PRIu64 ", timeline %" PRIu64 ", database %" PRIu64
        ", where the log has %" PRIu64 ", %" PRIu64 ", %" PRIu64 ")",
        found->system, found->timeline, found->database, expected->system, expected->timeline,
        expected->database);
    return fail_as_gap(error);
}
