#include "connectors/mysql/source/progress.h"

#include "core/engine/source.h"

#include <inttypes.h>

/* The words of a checkpoint's `resume`. One that has no value is "-". */
enum {
    ENGINE,
    FLAVOUR,
    ORIGIN,
    IDENTITY,
    ANCHOR_OFFSET,
    ANCHOR_HASH,
    GENERATION,
    REPEATS_UNTIL,
    TOLERANT_UNTIL,
    MISSES_MARKS,
    HAS_GTIDS,
    GTIDS,
    DOUBTS_UNTIL, /* it is left out instead */
    WORDS
};

static void parse_limit(const char *word, struct coordinates *limit)
{
    if (!coordinates_parse(word, limit))
        *limit = (struct coordinates){0};
}

bool progress_parse(const struct checkpoint *checkpoint, struct progress *progress)
{
    g_auto(GStrv) words = g_strsplit(checkpoint->resume, " ", -1);

    *progress = (struct progress){0};
    if (g_strv_length(words) < DOUBTS_UNTIL || g_strv_length(words) > WORDS ||
        strcmp(words[ENGINE], "mysql") != 0)
        return false;
    progress->is_mariadb = strcmp(words[FLAVOUR], "mariadb") == 0;
    g_strlcpy(progress->origin, words[ORIGIN], sizeof progress->origin);
    g_strlcpy(progress->identity, words[IDENTITY], sizeof progress->identity);
    progress->anchor.offset = g_ascii_strtoull(words[ANCHOR_OFFSET], NULL, 10);
    progress->anchor.hash = g_ascii_strtoull(words[ANCHOR_HASH], NULL, 16);
    progress->generation = g_ascii_strtoull(words[GENERATION], NULL, 10);
    parse_limit(words[REPEATS_UNTIL], &progress->repeats_until);
    parse_limit(words[TOLERANT_UNTIL], &progress->tolerant_until);
    if (words[DOUBTS_UNTIL] != NULL)
        parse_limit(words[DOUBTS_UNTIL], &progress->doubts_until);
    progress->misses_marks = strcmp(words[MISSES_MARKS], "1") == 0;
    progress->has_gtids = strcmp(words[HAS_GTIDS], "1") == 0;
    progress->has_lost_gtids = strcmp(words[GTIDS], "-") == 0;
    progress->gtids =
        gtids_parse(progress->is_mariadb, progress->has_lost_gtids ? "" : words[GTIDS]);
    return coordinates_parse(checkpoint->position, &progress->position) && progress->gtids != NULL;
}

static const char *format_limit(const struct progress *progress, const struct coordinates *limit,
                                char text[POSITION_SIZE])
{
    return coordinates_compare(&progress->position, limit) < 0 ? coordinates_format(limit, text)
                                                               : "-";
}

/* A set that has no room is left out, and a failover is then a gap. */
void progress_format(const struct progress *progress, struct checkpoint *checkpoint)
{
    enum {
        ROOM_FOR_THE_REST = 3 * POSITION_SIZE + 200
    };
    g_autoptr(GString) gtids = g_string_new(NULL);
    char repeats_until[POSITION_SIZE];
    char tolerant_until[POSITION_SIZE];
    char doubts_until[1 + POSITION_SIZE] = "";

    if (progress_has_doubts(progress)) {
        doubts_until[0] = ' ';
        coordinates_format(&progress->doubts_until, doubts_until + 1);
    }
    gtids_format(progress->gtids, gtids);

    bool has_room =
        !progress->has_lost_gtids && gtids->len + ROOM_FOR_THE_REST < sizeof checkpoint->resume;
    coordinates_format(&progress->position, checkpoint->position);
    g_snprintf(checkpoint->resume, sizeof checkpoint->resume,
               "mysql %s %s %s %" PRIu64 " %" PRIx64 " %" PRIu64 " %s %s %d %d %s%s",
               progress->is_mariadb ? "mariadb" : "oracle", progress->origin, progress->identity,
               progress->anchor.offset, progress->anchor.hash, progress->generation,
               format_limit(progress, &progress->repeats_until, repeats_until),
               format_limit(progress, &progress->tolerant_until, tolerant_until),
               progress->misses_marks, progress->has_gtids && has_room, has_room ? gtids->str : "-",
               doubts_until);
}

void progress_clear(struct progress *progress)
{
    g_clear_pointer(&progress->gtids, gtids_free);
}

bool progress_is_tolerant(const struct progress *progress)
{
    return coordinates_compare(&progress->position, &progress->tolerant_until) < 0;
}

bool progress_may_repeat(const struct progress *progress)
{
    return coordinates_compare(&progress->position, &progress->repeats_until) < 0;
}

bool progress_has_doubts(const struct progress *progress)
{
    return coordinates_compare(&progress->position, &progress->doubts_until) < 0;
}

void progress_add_gtid(struct progress *progress, const struct gtid *gtid)
{
    progress->has_gtids = gtid->number != 0 && !progress->has_lost_gtids;
    if (progress->has_gtids)
        gtids_add(progress->gtids, gtid);
}

int progress_fail_as_gap(struct error *error)
{
    error->code = ESOURCEGAP;
    error->class = ERROR_FATAL;
    return error_hint(error,
                      "if the connection leads to the wrong server, mend it and restart. "
                      "Otherwise changes are lost: echo skip-gap > control  goes on from now, "
                      "and gives every table a gap event, at which appliers copy it again");
}
