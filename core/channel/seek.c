#include "core/channel/seek.h"

#include "core/base/words.h"
#include "core/channel/channel.h"

/* ISO 8601, and what people make of it: a blank for the T, slashes, no seconds, no time, "UTC". */
static bool parse_date(const char *text, uint64_t *time)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(\\d{4})[-/](\\d\\d?)[-/](\\d\\d?)(?:(?:T| +)(\\d\\d?):(\\d\\d)(:\\d\\d(?:[.,]\\d+)?)?)?"
        " *(?:Z|UTC|GMT|([-+]\\d\\d(?::?\\d\\d)?))?$",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(form, text, 0, &match))
        return false;

    static const char *const leads[] = {"", "-", "-", "T", ":", "", ""};
    static const char *const fallbacks[] = {"", "", "", "00", "00", ":00", "Z"};
    g_autoptr(GString) iso = g_string_new(NULL);
    for (int i = 0; i < (int)G_N_ELEMENTS(leads); i++) {
        g_autofree char *part = g_match_info_fetch(match, i + 1);
        bool is_given = part != NULL && *part != '\0';
        g_string_append_printf(iso, "%s%s%s", leads[i], is_given && part[1] == '\0' ? "0" : "",
                               is_given ? part : fallbacks[i]);
    }

    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(iso->str, NULL);
    if (date == NULL)
        return false;
    *time = (uint64_t)MAX(
        g_date_time_to_unix(date) * G_USEC_PER_SEC + g_date_time_get_microsecond(date), 0);
    return true;
}

static bool parse_unix_time(const char *text, uint64_t *time)
{
    /* Beyond the year 5000: surely milliseconds, which would mean "the end" without a word. */
    const uint64_t too_late = 100000000000;
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    uint64_t seconds;
    uint64_t fraction = 0;

    if (parts[0] == NULL || !words_to_number(parts[0], &seconds) || seconds >= too_late)
        return false;
    if (parts[1] != NULL) {
        g_autofree char *digits = g_strconcat(parts[1], "000000", NULL);
        if (digits[strspn(digits, G_CSET_DIGITS)] != '\0')
            return false;
        digits[strlen("000000")] = '\0';
        words_to_number(digits, &fraction);
    }
    *time = seconds * G_USEC_PER_SEC + fraction;
    return true;
}

static bool parse_time(const char *text, int64_t now, uint64_t *time)
{
    struct error not_a_duration;
    uint64_t ago;

    if (*text == '@')
        return parse_unix_time(text + 1, time);
    if (*text != '-')
        return parse_date(text, time);
    if (words_to_duration(text + 1, &ago, &not_a_duration) != 0)
        return false;
    *time = (uint64_t)now - MIN(ago, (uint64_t)now);
    return true;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    if (g_ascii_strncasecmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    text += strlen(prefix);
    return text + strspn(text, " ");
}

int seek_parse(const char *text, int64_t now, struct seek_target *target, struct error *error)
{
    const char *trx = after_prefix(text, "trx:");
    const char *position = after_prefix(text, "position:");

    *target = (struct seek_target){.kind = SEEK_TO_OFFSET};
    if (g_ascii_strcasecmp(text, "earliest") == 0) {
        target->kind = SEEK_TO_EARLIEST;
    } else if (g_ascii_strcasecmp(text, "latest") == 0) {
        target->kind = SEEK_TO_LATEST;
    } else if (g_ascii_strcasecmp(text, "snapshot") == 0) {
        target->kind = SEEK_TO_SNAPSHOT;
    } else if (trx != NULL && words_to_offset(trx, &target->number)) {
        target->kind = SEEK_TO_TRX;
    } else if (position != NULL && strlen(position) < sizeof target->position) {
        target->kind = SEEK_TO_POSITION;
        g_strlcpy(target->position, position, sizeof target->position);
    } else if (parse_time(text, now, &target->number)) {
        target->kind = SEEK_TO_TIME;
    } else if (!words_to_offset(text, &target->number)) {
        error_set(error, EINVAL, "\"%.200s\" is not a place in the log", text);
        return error_hint(error,
                          "write an offset, earliest, latest, snapshot, trx:N, position:P, "
                          "or a time: 2027-01-02 08:00 (year first, UTC), @1798876800, -10m");
    }
    return 0;
}

int seek_check_until(const struct config *config, struct error *error)
{
    const char *until = config_text(config, "until");
    struct seek_target target = {0};

    if (until != NULL && seek_parse(until, g_get_real_time(), &target, error) != 0)
        return error_wrap(error, "until");
    if (target.kind != SEEK_TO_SNAPSHOT)
        return 0;
    error_set(error, EINVAL, "until: a snapshot is no place to end at");
    return error_hint(error, "write `until = latest`");
}

static const struct connector *connector_for(struct object *channel,
                                             const struct seek_target *target, struct error *error)
{
    g_autoptr(config_ref_t) source = channel_source(channel, error);
    const struct connector *connector = source != NULL ? connector_of(source) : NULL;

    if (connector != NULL && connector->is_position == NULL) {
        error_set(error, ENOTSUP, "the positions of this source have no order to go by");
        error_hint(error, "give an offset, a time or trx:N");
        return NULL;
    }
    if (connector == NULL || connector->is_position(target->position))
        return connector;
    error_set(error, EINVAL, "\"%s\" is not a position of this source", target->position);
    error_hint(error, "take one from the `position` of an event");
    return NULL;
}

static int seek(struct object *channel, struct cursor *cursor, const struct seek_target *target,
                struct error *error)
{
    const struct connector *connector;
    struct log_state log;

    log_get_state(channel_of(channel)->log, &log);
    switch (target->kind) {
    case SEEK_TO_EARLIEST:
        return cursor_seek_offset(cursor, log.first.offset, error);
    case SEEK_TO_LATEST:
        return cursor_seek_offset(cursor, log.end.offset, error);
    case SEEK_TO_TIME:
        return cursor_seek_time(cursor, (int64_t)target->number, error);
    case SEEK_TO_TRX:
        return cursor_seek_trx(cursor, target->number, error);
    case SEEK_TO_POSITION:
        connector = connector_for(channel, target, error);
        if (connector == NULL)
            return -1;
        return cursor_seek_position(cursor, target->position, connector->compare_positions, error);
    default:
        return cursor_seek_offset(cursor, target->number, error);
    }
}

int seek_resolve(struct object *channel, const struct seek_target *target, uint64_t *offset,
                 struct error *error)
{
    g_autoptr(cursor_t) cursor = cursor_new(channel_of(channel)->log);

    if (seek(channel, cursor, target, error) != 0)
        return -1;
    *offset = cursor_offset(cursor);
    return 0;
}

int seek_is_reached(struct object *channel, const struct seek_target *target, struct error *error)
{
    const struct connector *connector;
    struct log_state log;

    log_get_state(channel_of(channel)->log, &log);
    switch (target->kind) {
    case SEEK_TO_OFFSET:
        return log.end.offset >= target->number;
    case SEEK_TO_TRX:
        return log.end.trx >= target->number;
    case SEEK_TO_TIME:
        return MAX(log.end.latest_time, channel_of(channel)->synced_as_of) >=
               (int64_t)target->number;
    case SEEK_TO_POSITION:
        connector = connector_for(channel, target, error);
        if (connector == NULL)
            return -1;
        return connector->compare_positions(log.checkpoint.position, target->position) >= 0;
    default:
        return 1;
    }
}
