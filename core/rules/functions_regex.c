/* Regular expressions. They come straight from PCRE2, since GLib's wrapper cannot end a match that
 * takes too long. */
#include "core/rules/functions_parts.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <time.h>

enum {
    STEPS_BETWEEN_CHECKS = 256,
    /* A call's processor time: this much, and a microsecond for each byte of its text. */
    BASIC_MICROSECONDS = 100000,
    MOST_HEAP_KIB = 32 << 10,
    MOST_GROWTH = 16 << 20,
    MESSAGE_ROOM = 160,
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;

    /* Of the call at hand. */
    uint64_t steps;
    int64_t allowance;
    int64_t start;
};

static void free_regex(void *data)
{
    struct regex *regex = data;

    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    g_free(regex);
}

/* PCRE2's own limit on steps starts anew at each place in the text. */
static int count_step(pcre2_callout_block *step G_GNUC_UNUSED, void *data)
{
    struct regex *regex = data;
    struct timespec used;

    if (++regex->steps % STEPS_BETWEEN_CHECKS != 0)
        return 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);

    int64_t now = used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
    if (regex->steps == STEPS_BETWEEN_CHECKS)
        regex->start = now;
    return now - regex->start > regex->allowance ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static void fail(sqlite3_context *context, const char *what, int code)
{
    PCRE2_UCHAR cause[MESSAGE_ROOM];

    pcre2_get_error_message(code, cause, sizeof cause);
    if (code == PCRE2_ERROR_MATCHLIMIT || code == PCRE2_ERROR_HEAPLIMIT)
        function_fail(context, "gives up, as its pattern backtracks too much on this text");
    else
        function_fail(context, "cannot use its %s: %s", what, (const char *)cause);
}

static struct regex *compile(sqlite3_context *context, struct slice pattern)
{
    const uint32_t options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT;
    int failure;
    size_t place;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &failure, &place, NULL);

    if (code == NULL) {
        fail(context, "pattern", failure);
        return NULL;
    }

    struct regex *regex = g_new(struct regex, 1);
    *regex = (struct regex){code, pcre2_match_data_create_from_pattern(code, NULL),
                            .limits = pcre2_match_context_create(NULL)};
    pcre2_set_callout(regex->limits, count_step, regex);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    return regex;
}

/* Returns 1 or 0; or -1, and the function has failed. */
static int match(sqlite3_context *context, struct regex *regex, struct slice text)
{
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.length, 0, 0, regex->match,
                             regex->limits);

    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return result >= 0;
    fail(context, "text", result);
    return -1;
}

static void give_group(sqlite3_context *context, struct regex *regex, struct slice text,
                       int64_t group)
{
    if (group < 0 || group >= pcre2_get_ovector_count(regex->match)) {
        function_fail(context, "has no such group in its pattern");
    } else if (match(context, regex, text) > 0) {
        const size_t *ends = pcre2_get_ovector_pointer(regex->match) + 2 * group;
        if (ends[0] != PCRE2_UNSET && ends[0] <= ends[1])
            sqlite3_result_text64(context, text.data + ends[0], ends[1] - ends[0], SQLITE_TRANSIENT,
                                  SQLITE_UTF8);
    }
}

/* In PCRE2's terms. PostgreSQL and MariaDB write a group as \1, and MySQL as $1. */
static GString *translate_replacement(struct slice given)
{
    GString *out = g_string_sized_new(given.length);

    for (const char *at = given.data, *end = at + given.length; at < end; at++) {
        if ((*at == '\\' || *at == '$') && g_ascii_isdigit(at[1])) {
            bytes_put(out, (char[]){'$', '{', *++at, '}'}, strlen("${1}"));
            continue;
        }
        at += *at == '\\' && (at[1] == '\\' || at[1] == '$');
        if (*at == '$')
            bytes_put_byte(out, '$');
        bytes_put_byte(out, *at);
    }
    return out;
}

/* A first try that lacks room tells how much it takes. */
static void give_replaced(sqlite3_context *context, struct regex *regex, struct slice text,
                          struct slice given)
{
    const uint32_t options =
        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY;
    g_autoptr(GString) replacement = translate_replacement(given);
    g_autoptr(GString) out = g_string_new(NULL);
    size_t length = text.length + MIN(text.length + given.length + 1, MOST_GROWTH);
    int result = PCRE2_ERROR_NOMEMORY;

    for (int tries = 0;
         tries < 2 && result == PCRE2_ERROR_NOMEMORY && length <= text.length + MOST_GROWTH;
         tries++) {
        PCRE2_UCHAR *room = (PCRE2_UCHAR *)bytes_room(out, length);
        result = pcre2_substitute(regex->code, (PCRE2_SPTR)text.data, text.length, 0, options,
                                  regex->match, regex->limits, (PCRE2_SPTR)replacement->str,
                                  replacement->len, room, &length);
    }
    if (result == PCRE2_ERROR_NOMEMORY) {
        function_fail(context, "may add at most %d MiB to a text", MOST_GROWTH >> 20);
    } else if (result < 0) {
        fail(context, "text or replacement", result);
    } else {
        bytes_done(out, out->str + length);
        give_text(context, g_steal_pointer(&out));
    }
}

enum use {
    OPERATOR, /* text REGEXP pattern, which SQLite calls with the pattern first */
    TEST,
    EXTRACT,
    REPLACE
};

/* SQLite keeps the compiled pattern for as long as that argument is constant. */
static void call(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    enum use use = (enum use)function_of(context)->variant;
    int pattern = use == OPERATOR ? 0 : 1;

    if (has_null(count, arguments))
        return;

    struct regex *kept = sqlite3_get_auxdata(context, pattern);
    struct regex *regex = kept != NULL ? kept : compile(context, text_of(arguments[pattern]));
    if (regex == NULL)
        return;

    struct slice text = text_of(arguments[1 - pattern]);
    int matches;
    regex->steps = 0;
    regex->allowance = BASIC_MICROSECONDS + (int64_t)text.length;
    if (use == REPLACE)
        give_replaced(context, regex, text, text_of(arguments[2]));
    else if (use == EXTRACT)
        give_group(context, regex, text, count > 2 ? sqlite3_value_int64(arguments[2]) : 0);
    else if ((matches = match(context, regex, text)) >= 0)
        sqlite3_result_int(context, matches);
    if (kept == NULL)
        sqlite3_set_auxdata(context, pattern, regex, free_regex);
}

const struct function regex_functions[] = {
    {"regexp", 2, OPERATOR, call},        {"regexp_like", 2, TEST, call},
    {"regexp_substr", 2, EXTRACT, call},  {"regexp_substr", 3, EXTRACT, call},
    {"regexp_replace", 3, REPLACE, call}, {0},
};
