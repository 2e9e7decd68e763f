/* Saying why a value does not fit, and writing the `set` rule that would mend it. A rule leaves
 * alone the values that fit. In its expression @ stands for the column until the end. */
#include "core/model/fit_parts.h"

#include <inttypes.h>
#include <sqlite3.h>

enum {
    LONGEST_RULE = 800
};

static const char *const causes[MISFIT_COUNT] = {
    [MISFIT_NULL] = "a null",
    [MISFIT_NUL] = "a NUL character",
    [MISFIT_ASTRAL] = "a character that the target's character set lacks",
    [MISFIT_TRAILING_BLANKS] = "blanks at the end, which would be dropped",
    [MISFIT_SHORT] = "a short value, which would be padded",
    [MISFIT_CHARACTERS] = "a value that is too long",
    [MISFIT_BYTES] = "a value that is too long",
    [MISFIT_LABEL] = "a value that is no label of the target's enum",
    [MISFIT_UUID] = "a value that is no UUID in lower case",
    [MISFIT_NUMERIC_TEXT] = "text that would be turned into a number",
    [MISFIT_NAN] = "NaN",
    [MISFIT_INFINITY] = "an infinity",
    [MISFIT_NEGATIVE_ZERO] = "a negative zero, which would lose its sign",
    [MISFIT_RANGE] = "a number that is out of range",
    [MISFIT_SCALE] = "digits that would be rounded away",
    [MISFIT_PRECISION] = "a number that the target's float would round",
    [MISFIT_ZERO_DATE] = "a zero date, or another that no calendar has",
    [MISFIT_FAR_YEAR] = "a year before 1 or after 9999",
    [MISFIT_FAR_INSTANT] = "a time before 1970 or after January 2038",
    [MISFIT_LONG_TIME] = "a time that is negative or past 24:00",
    [MISFIT_JSON_NUL] = "JSON with a NUL character",
    [MISFIT_JSON_NUMBER] = "JSON with a number that would be rounded",
    [MISFIT_JSON_KEYS] = "JSON with a repeated key, which would be dropped",
};

struct mending {
    const struct column *column;
    const struct extent *target;
    GString *sql;
};

/* Keeps an @ out of the expression, where it would be taken for the column. */
static void put_string(const char *text, GString *sql)
{
    g_autoptr(GString) body = g_string_new(text);

    g_string_replace(body, "'", "''", 0);
    g_string_replace(body, "@", "' || char(64) || '", 0);
    g_string_replace(body, "\n", "' || char(10) || '", 0);
    g_string_append_printf(sql, "'%s'", body->str);
}

/* A value that the target takes, other than null. */
static void put_stand_in(const struct mending *mending)
{
    static const char *const stand_ins[TYPE_COUNT] = {
        [TYPE_TEXT] = "''",
        [TYPE_BOOLEAN] = "0",
        [TYPE_INTEGER] = "0",
        [TYPE_FLOAT] = "0",
        [TYPE_DECIMAL] = "'0'",
        [TYPE_MONEY] = "'0'",
        [TYPE_BINARY] = "x''",
        [TYPE_JSON] = "'null'",
        [TYPE_DATE] = "'1970-01-01'",
        [TYPE_TIME] = "'00:00:00'",
        [TYPE_TIME_TZ] = "'00:00:00+00'",
        [TYPE_DATETIME] = "'1970-01-01 00:00:00'",
        [TYPE_INSTANT] = ("'" FIRST_NEAR_INSTANT "+00'"),
    };
    const struct extent *target = mending->target;

    if (target->labels != NULL && target->labels[0] != NULL)
        put_string(target->labels[0], mending->sql);
    else if (target->lacks & LACKS_ALL_BUT_UUIDS)
        put_string("00000000-0000-0000-0000-000000000000", mending->sql);
    else if (mending->column->array_delimiter != 0 ||
             g_str_has_suffix(mending->column->type_name, "[]"))
        put_string("{}", mending->sql);
    else if (target->type == TYPE_BINARY && (target->lacks & LACKS_SHORT_VALUES))
        g_string_append_printf(mending->sql, "zeroblob(%" PRIu64 ")", target->bytes);
    else
        g_string_append(
            mending->sql,
            stand_ins[target->type == TYPE_JSON ? TYPE_JSON : mending->column->extent.type]);
}

G_GNUC_PRINTF(2, 3)
static void add_case(GString *cases, const char *format, ...)
{
    va_list arguments;

    g_string_append(cases, cases->len > 0 ? " OR " : "");
    va_start(arguments, format);
    g_string_append_vprintf(cases, format, arguments);
    va_end(arguments);
}

static void add_odd_dates(unsigned lacks, GString *cases)
{
    if (lacks & LACKS_ZERO_DATES)
        add_case(cases, "NOT is_date(@)");
    if (lacks & (LACKS_INFINITY | LACKS_FAR_INSTANTS))
        add_case(cases, "@ GLOB '*infinity'");
    if (lacks & (LACKS_FAR_YEARS | LACKS_FAR_INSTANTS))
        add_case(cases, "@ GLOB '* BC' OR instr(@, '-') > 5");
    if (lacks & LACKS_FAR_INSTANTS)
        add_case(cases, "@ NOT BETWEEN '" FIRST_NEAR_INSTANT "' AND '" FIRST_FAR_INSTANT
                        "' AND @ NOT GLOB '0000-00-00*'");
}

static void add_odd_numbers(const struct mending *mending, GString *cases)
{
    unsigned lacks = mending->target->type == TYPE_INTEGER ? ~0U : mending->target->lacks;

    if (lacks & LACKS_NAN)
        add_case(cases, "@ GLOB 'NaN'");
    if (lacks & LACKS_INFINITY)
        add_case(cases, "@ GLOB '*Inf*'");
}

static void add_range(const struct mending *mending, GString *cases)
{
    const struct extent *target = mending->target;
    const char *quote = extent_bits(target) > 32 ? "'" : ""; /* keeps every digit */
    int places = (int)target->digits - target->scale;

    if (target->type == TYPE_DECIMAL && target->digits > 0 && places < 0)
        return;
    if (target->type == TYPE_INTEGER)
        add_case(cases, "@ NOT BETWEEN %s%s%" PRIu64 "%s AND %s%" PRIu64 "%s", quote,
                 target->is_unsigned ? "" : "-", extent_limit(target, true), quote, quote,
                 extent_limit(target, false), quote);
    else if (target->is_unsigned)
        add_case(cases, "@ < 0");
    if (target->type == TYPE_DECIMAL && target->digits > 0)
        add_case(cases, "instr(ltrim(@, '-0Na') || '.', '.') > %d", places + 1);
}

static void add_labels(char *const *labels, GString *cases)
{
    add_case(cases, "@ NOT IN (");
    for (char *const *label = labels; *label != NULL; label++) {
        g_string_append(cases, label > labels ? ", " : "");
        put_string(*label, cases);
    }
    g_string_append_c(cases, ')');
}

/* For values that can only be replaced as a whole. */
static void put_replacement(const struct mending *mending, enum misfit misfit)
{
    const struct extent *target = mending->target;
    g_autoptr(GString) cases = g_string_new(NULL);

    if (misfit == MISFIT_ASTRAL)
        add_case(cases, "@ GLOB '*[' || char(65536, 45, 1114111) || ']*'");
    else if (misfit == MISFIT_LABEL)
        add_labels(target->labels, cases);
    else if (misfit == MISFIT_RANGE)
        add_range(mending, cases);
    else if (misfit == MISFIT_LONG_TIME)
        add_case(cases, "instr(@, ':') > 3 OR @ > '24:00:00'");
    else if (target->type >= TYPE_DATE)
        add_odd_dates(target->lacks, cases);
    else
        add_odd_numbers(mending, cases);
    if (cases->len == 0)
        return;
    g_string_append_printf(mending->sql, "CASE WHEN %s THEN ", cases->str);
    if (mending->column->key_rank > 0 || (target->lacks & LACKS_NULL))
        put_stand_in(mending);
    else
        g_string_append(mending->sql, "NULL");
    g_string_append(mending->sql, " ELSE @ END");
}

/* A time is cut, since rounding might carry into its date. A zone or an era may follow. */
static void put_fewer_digits(const struct mending *mending)
{
    int scale = mending->target->scale;

    if (mending->target->type >= TYPE_DATE) {
        g_string_append(mending->sql, "CASE WHEN @ GLOB '*.");
        for (int i = 0; i <= scale; i++)
            g_string_append(mending->sql, "[0-9]");
        g_string_append_printf(mending->sql,
                               "*' THEN substr(@, 1, instr(@, '.') %c %d) || "
                               "ltrim(substr(@, instr(@, '.')), '.0123456789') ELSE @ END",
                               scale > 0 ? '+' : '-', MAX(scale, 1));
    } else if (scale >= 0) {
        g_string_printf(mending->sql, "round_decimal(@, %d)", scale);
    }
}

static void put_resized(const struct mending *mending, enum misfit misfit)
{
    const struct extent *target = mending->target;
    enum value_type type = mending->column->extent.type;
    GString *sql = mending->sql;

    if (type == TYPE_BINARY && misfit == MISFIT_SHORT)
        g_string_append_printf(sql, "CAST(@ || zeroblob(%" PRIu64 " - length(@)) AS BLOB)",
                               target->bytes);
    else if (type == TYPE_BINARY)
        g_string_printf(
            sql, "CASE WHEN length(@) > %" PRIu64 " THEN substr(@, 1, %" PRIu64 ") ELSE @ END",
            target->bytes, target->bytes);
    else if (type != TYPE_TEXT || target->type != TYPE_TEXT)
        return;
    else if (misfit == MISFIT_SHORT)
        g_string_printf(sql, "@ || printf('%%*s', max(%" PRIu64 " - length(@), 0), '')",
                        target->characters);
    else if (misfit == MISFIT_CHARACTERS)
        g_string_printf(
            sql, "CASE WHEN length(@) > %" PRIu64 " THEN substr(@, 1, %" PRIu64 ") ELSE @ END",
            target->characters, target->characters);
    else
        g_string_printf(sql,
                        "CASE WHEN length(CAST(@ AS BLOB)) > %" PRIu64 " THEN substr(@, 1, %" PRIu64
                        ") ELSE @ END",
                        target->bytes, target->bytes / LONGEST_CHARACTER);
}

/* Puts nothing if no rule would do. */
static void put_expression(const struct mending *mending, enum misfit misfit)
{
    switch (misfit) {
    case MISFIT_NULL:
        g_string_append(mending->sql, "coalesce(@, ");
        put_stand_in(mending);
        g_string_append_c(mending->sql, ')');
        break;
    case MISFIT_NUL:
        g_string_append(mending->sql, "without_nul(@)");
        break;
    case MISFIT_JSON_NUL:
        g_string_append(
            mending->sql,
            "replace(replace(replace(@, '\\\\', char(1)), '\\u0000', ''), char(1), '\\\\')");
        break;
    case MISFIT_NEGATIVE_ZERO:
        g_string_append(mending->sql, "CASE WHEN @ = 0 THEN 0 ELSE @ END");
        break;
    case MISFIT_TRAILING_BLANKS:
        g_string_append(mending->sql, "rtrim(@)");
        break;
    case MISFIT_SHORT:
    case MISFIT_CHARACTERS:
    case MISFIT_BYTES:
        put_resized(mending, misfit);
        break;
    case MISFIT_SCALE:
        put_fewer_digits(mending);
        break;
    case MISFIT_UUID:
    case MISFIT_NUMERIC_TEXT:
    case MISFIT_PRECISION:
    case MISFIT_JSON_NUMBER:
    case MISFIT_JSON_KEYS:
        break;
    default:
        if (mending->target->type == TYPE_BOOLEAN)
            g_string_append(mending->sql, "@ <> 0");
        else
            put_replacement(mending, misfit);
    }
}

static char *name_in_rule(const char *name, bool is_in_sql)
{
    GString *quoted = g_string_new(name);

    if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", name, 0, 0) ||
        (is_in_sql && sqlite3_keyword_check(name, (int)strlen(name)))) {
        g_string_replace(quoted, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(quoted, '"'), '"');
    }
    return g_string_free(quoted, FALSE);
}

static char *table_in_rule(const char *label)
{
    g_auto(GStrv) parts = g_strsplit(label, ".", 2);

    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *bare = *part;
        *part = name_in_rule(bare, false);
    }
    return g_strjoinv(".", parts);
}

int misfit_explain(enum misfit misfit, const struct column *column, const struct extent *target,
                   const char *row_name, const char *origin, struct error *error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autofree char *name =
        name_in_rule(column->source_name != NULL ? column->source_name : column->name, true);
    g_autofree char *table = table_in_rule(origin);

    put_expression(&(struct mending){column, target, sql}, misfit);
    g_string_replace(sql, "@", name, 0);
    error_set(error, EINVAL, "%s does not fit the target: its column %s has %s", row_name,
              column->name, causes[misfit]);
    error_as_conflict(error);
    if (sql->len == 0 || strlen(table) + strlen(name) + sql->len > LONGEST_RULE)
        return error_hint(error,
                          "widen that column on the target, to hold the source's %s; the "
                          "applier then goes on by itself",
                          column->type_name);
    return error_hint(error,
                      "widen that column on the target; or, to alter such values, add this to the "
                      "applier's config and restart it:  set = %s: %s = %s",
                      table, name, sql->str);
}
