#include "core/service/exact.h"

#include "core/model/decimal.h"
#include "core/rules/evaluator.h"
#include "core/service/exact_names.h"
#include "core/service/given.h"

#include <float.h>

/* Their result is one of their arguments, or of their first. */
#define CHOOSING_FUNCTIONS "coalesce ifnull nullif min max iif"
#define PASSING_FUNCTIONS "first_value last_value nth_value lag lead"
#define FLOAT_FUNCTIONS                                                                            \
    "acos asin atan atan2 avg cos degrees exp jaro_winkler julianday ln log log10 log2 pi pow "    \
    "power radians round sin sqrt tan total"

enum {
    PASSES = 4 /* an alias may be used before it is given, and by another alias */
};

struct rewriter {
    struct exact_names names;
    GHashTable *decimals;
    GHashTable *choices; /* the token that opens one -> its enum number_kind */
    GHashTable *items;   /* the first token of an operation -> likewise */
    const struct token *at;
    GString *out;
};

static enum number_kind put_until(struct rewriter *rewriter, const struct token *end,
                                  const char *stops);

static void copy(struct rewriter *rewriter)
{
    bytes_put(rewriter->out, rewriter->at->text.data, rewriter->at->text.length);
    if (!token_is(rewriter->at++, "?"))
        bytes_put_byte(rewriter->out, ' ');
}

/* Makes SQLite compare what has been put from `start` on as text, and so by the collation. */
static enum number_kind mark_as_decimal(GString *out, size_t start)
{
    g_string_insert(out, (gssize)start, "(CAST(");
    g_string_append(out, "AS TEXT) COLLATE " DECIMAL_COLLATION ") ");
    return NUMBER_DECIMAL;
}

/* Puts a call's arguments or the parts of a CASE. If `as` is a decimal or a float, so becomes each
 * value that may be chosen. Returns the kind of those values. */
static enum number_kind put_branches(struct rewriter *rewriter, enum number_kind as)
{
    const struct token *open = rewriter->at;
    bool is_case = token_is(open, "case");
    enum number_kind kind = NUMBER_OTHER;

    while (rewriter->at != open->closer) {
        bool is_value = is_case ? token_is(rewriter->at, "then else")
                                : rewriter->at != open || !token_is(open - 1, "iif");
        copy(rewriter);
        if (token_is(rewriter->at, "distinct all"))
            copy(rewriter);

        size_t start = rewriter->out->len;
        enum number_kind own = put_until(rewriter, open->closer, is_case ? "when then else" : ",");
        if (is_value && as == NUMBER_DECIMAL && own != as)
            mark_as_decimal(rewriter->out, start);
        if (is_value && as == NUMBER_FLOAT && own == NUMBER_DECIMAL)
            g_string_append(g_string_insert(rewriter->out, (gssize)start, "CAST("), "AS REAL) ");
        kind = is_value ? MAX(kind, own) : kind;
    }
    copy(rewriter);
    return kind;
}

/* Its kind is known only once it has been read, so it is read twice. What is nested in it has had
 * its trial by then. */
static enum number_kind put_choice(struct rewriter *rewriter)
{
    const struct token *open = rewriter->at;
    size_t start = rewriter->out->len;
    void *known;

    if (!g_hash_table_lookup_extended(rewriter->choices, open, NULL, &known)) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number in a table */
        known = GINT_TO_POINTER(put_branches(rewriter, NUMBER_OTHER));
        g_hash_table_insert(rewriter->choices, (void *)open, known);
        rewriter->at = open;
        g_string_truncate(rewriter->out, start);
    }
    return put_branches(rewriter, (enum number_kind)GPOINTER_TO_INT(known));
}

/* Returns the kind of the first expression in the parentheses. */
static enum number_kind put_group(struct rewriter *rewriter)
{
    const struct token *closer = rewriter->at->closer;

    copy(rewriter);
    while (token_is(rewriter->at, "select distinct all"))
        copy(rewriter);

    enum number_kind kind = put_until(rewriter, closer, ", from as");
    put_until(rewriter, closer, "");
    copy(rewriter);
    return kind;
}

static void put_window(struct rewriter *rewriter)
{
    while (token_is(rewriter->at, "filter over") &&
           (token_is(rewriter->at + 1, "(") || exact_is_name(rewriter->at + 1))) {
        copy(rewriter);
        if (token_is(rewriter->at, "("))
            put_group(rewriter);
        else
            copy(rewriter);
    }
}

static enum number_kind kind_of_call(const struct token *name, enum number_kind argument)
{
    if (token_is(name, DECIMAL_FUNCTIONS " decimal_sum decimal_avg"))
        return NUMBER_DECIMAL;
    if (token_is(name, CHOOSING_FUNCTIONS " " PASSING_FUNCTIONS " abs sum") ||
        (argument == NUMBER_DECIMAL && token_is(name, "avg round")))
        return argument;
    if (token_is(name, "cast"))
        return token_is(name[1].closer - 1, "real float double") ? NUMBER_FLOAT : NUMBER_OTHER;
    return token_is(name, FLOAT_FUNCTIONS) ? NUMBER_FLOAT : NUMBER_OTHER;
}

static bool has_comma(const struct token *open)
{
    const struct token *token = open + 1;

    while (token != open->closer && !(token->parent == open && token_is(token, ",")))
        token++;
    return token != open->closer;
}

static enum number_kind put_call(struct rewriter *rewriter)
{
    const struct token *name = rewriter->at;
    GString *out = rewriter->out;
    size_t start = out->len;

    copy(rewriter);

    enum number_kind kind = kind_of_call(
        name, token_is(name, CHOOSING_FUNCTIONS) ? put_choice(rewriter) : put_group(rewriter));
    if (kind == NUMBER_DECIMAL && token_is(name, "round")) {
        if (!has_comma(name + 1))
            g_string_insert(out, (gssize)(out->len - strlen(") ")), ", 0");
        g_string_insert(out, (gssize)(start + name->text.length), "_decimal");
    } else if (kind == NUMBER_DECIMAL && token_is(name, "abs avg sum")) {
        g_string_insert(out, (gssize)start, "decimal_");
    }
    put_window(rewriter);
    return kind == NUMBER_DECIMAL ? mark_as_decimal(out, start) : kind;
}

static enum number_kind put_name(struct rewriter *rewriter)
{
    const struct token *table = NULL;

    while (token_is(rewriter->at + 1, ".")) {
        table = rewriter->at;
        copy(rewriter);
        copy(rewriter);
    }

    const struct token *column = rewriter->at;
    copy(rewriter);
    return exact_is_name(column) ? exact_names_kind(&rewriter->names, table, column) : NUMBER_OTHER;
}

/* SQLite would round a long one to a float. */
static enum number_kind put_number(struct rewriter *rewriter)
{
    struct slice text = rewriter->at->text;
    struct decimal number = decimal_parse(text);
    size_t start = rewriter->out->len;

    if (number.class != DECIMAL_FINITE || number.has_exponent ||
        number.whole.length + number.fraction.length <= DBL_DIG ||
        given_to_integer(text, &(int64_t){0})) {
        copy(rewriter);
        return number.has_exponent ? NUMBER_FLOAT : NUMBER_OTHER;
    }
    rewriter->at++;
    g_string_append_printf(rewriter->out, "'%.*s' ", (int)text.length, text.data);
    return mark_as_decimal(rewriter->out, start);
}

static enum number_kind put_primary(struct rewriter *rewriter)
{
    const struct token *first = rewriter->at;
    size_t start = rewriter->out->len;
    enum number_kind kind = NUMBER_OTHER;

    if (first->kind == TOKEN_NUMBER)
        return put_number(rewriter);
    if (exact_is_name(first))
        return token_is(first + 1, "(") ? put_call(rewriter) : put_name(rewriter);
    if (token_is(first, "case")) {
        kind = put_choice(rewriter);
    } else if (token_is(first, "(")) {
        kind = put_group(rewriter);
        if (!token_is(first + 1, "select"))
            return kind;
    } else if (token_is(first, "?")) {
        copy(rewriter);
        copy(rewriter);
        kind = exact_field_kind(heading_at(rewriter->names.job->params,
                                           g_ascii_strtoull(first[1].text.data, NULL, 10) - 1));
    } else if (first->kind == TOKEN_STRING) {
        copy(rewriter);
    }
    return kind == NUMBER_DECIMAL ? mark_as_decimal(rewriter->out, start) : kind;
}

/* Makes a call of what has been put from `start` on, which has an operator at `middle`. */
static void call_instead(GString *out, size_t start, size_t middle)
{
    static const char *const functions[] = {"add", "sub", "mul", "div", "mod"};
    const char *operators = "+-*/%";
    g_autofree char *call =
        g_strdup_printf("decimal_%s(", functions[strchr(operators, out->str[middle]) - operators]);

    out->str[middle] = ',';
    g_string_append(g_string_insert(out, (gssize)start, call), ") ");
}

static enum number_kind put_signed(struct rewriter *rewriter)
{
    const struct token *sign = rewriter->at;
    size_t start = rewriter->out->len;

    if (!token_is(sign, "- +"))
        return put_primary(rewriter);
    copy(rewriter);

    enum number_kind kind = put_signed(rewriter);
    if (kind != NUMBER_DECIMAL)
        return kind;
    call_instead(g_string_insert_c(rewriter->out, (gssize)start, '0'), start, start + 1);
    return mark_as_decimal(rewriter->out, start);
}

/* Each level's operators bind tighter than those before. A chain is marked only as a whole, since
 * SQLite's parser takes little nesting. */
static enum number_kind put_operation(struct rewriter *rewriter, size_t level)
{
    static const char *const levels[] = {"+ -", "* / %", "|| -> ->> collate"};

    if (level == G_N_ELEMENTS(levels))
        return put_signed(rewriter);

    size_t start = rewriter->out->len;
    enum number_kind kind = put_operation(rewriter, level + 1);
    bool is_chain = token_is(rewriter->at, levels[level]);
    while (token_is(rewriter->at, levels[level])) {
        size_t middle = rewriter->out->len;
        copy(rewriter);

        enum number_kind other = put_operation(rewriter, level + 1);
        kind = level + 1 < G_N_ELEMENTS(levels) ? MAX(kind, other) : NUMBER_OTHER;
        if (kind == NUMBER_DECIMAL)
            call_instead(rewriter->out, start, middle);
    }
    return is_chain && kind == NUMBER_DECIMAL ? mark_as_decimal(rewriter->out, start) : kind;
}

static void name_column(struct rewriter *rewriter, const struct token *name, enum number_kind kind)
{
    exact_names_add(&rewriter->names, name, kind);
    if (kind == NUMBER_DECIMAL)
        g_hash_table_add(rewriter->decimals, token_name(name));
}

static void note_alias(struct rewriter *rewriter, enum number_kind kind)
{
    const struct token *alias = rewriter->at + token_is(rewriter->at, "as");
    bool is_in_cast = alias->parent != NULL && token_is(alias->parent - 1, "cast");

    if (exact_is_name(alias) && !is_in_cast)
        name_column(rewriter, alias, kind);
}

/* For an operation that begins with `first`, if it may be all of a result column. */
static void note_item(struct rewriter *rewriter, const struct token *first, enum number_kind kind)
{
    if (exact_ends_item(rewriter->at) || token_is(rewriter->at, "as") ||
        exact_is_name(rewriter->at))
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number in a table */
        g_hash_table_insert(rewriter->items, (void *)first, GINT_TO_POINTER(kind));
}

/* A query's column has the values of that place in each part of a UNION. */
static enum number_kind kind_of_column(const struct rewriter *rewriter, const struct token *first,
                                       const struct token *end, unsigned place)
{
    enum number_kind kind = NUMBER_OTHER;

    for (const struct token *token = first; token < end; token = (token->closer ?: token) + 1) {
        if (token_is(token, "select"))
            kind = MAX(kind, (enum number_kind)GPOINTER_TO_INT(g_hash_table_lookup(
                                 rewriter->items, exact_item_at(token, place))));
    }
    return kind;
}

static void name_columns(struct rewriter *rewriter, const struct token *open)
{
    for (unsigned place = 0; exact_item_at(open + 1, place) != NULL; place++) {
        enum number_kind kind = kind_of_column(rewriter, open + 1, open->closer, place);
        const struct token *name = exact_column_name(open, place);
        if (name != NULL && kind != NUMBER_OTHER)
            name_column(rewriter, name, kind);
    }
}

/* Puts tokens up to `end` or one of `stops`. Returns their kind, if they are one operation. */
static enum number_kind put_until(struct rewriter *rewriter, const struct token *end,
                                  const char *stops)
{
    enum number_kind kind = NUMBER_OTHER;
    bool is_among_tables = false;

    for (bool is_first = true; rewriter->at < end && !token_is(rewriter->at, stops);
         is_first = false) {
        const struct token *token = rewriter->at;
        kind = NUMBER_OTHER;
        if (token_is(token, "from join on where group having order limit select"))
            is_among_tables = token_is(token, "from join") && !token_is(token - 1, "distinct");
        if (token_is(token, "(") &&
            (is_among_tables || token_is(token - 1, "as materialized in exists"))) {
            put_group(rewriter);
            if (token_is(token + 1, "select"))
                name_columns(rewriter, token);
        } else if (exact_is_name(token) || token->kind == TOKEN_NUMBER ||
                   token->kind == TOKEN_STRING || token_is(token, "( ? - + case")) {
            kind = put_operation(rewriter, 0);
            note_alias(rewriter, kind);
            note_item(rewriter, token, kind);
            kind = is_first ? kind : NUMBER_OTHER;
        } else {
            copy(rewriter);
        }
    }
    return kind;
}

char *exact_rewrite(const struct job *job, const struct stage *stage, const char *sql,
                    GHashTable *decimals, bool *decimal_columns, unsigned column_count)
{
    g_autoptr(GArray) tokens = tokens_split_query(sql, &(struct error){0});
    const struct token *end = &g_array_index(tokens, struct token, tokens->len - 1);
    g_autoptr(GHashTable) choices = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) items = g_hash_table_new(NULL, NULL);
    struct rewriter rewriter = {
        .decimals = decimals, .choices = choices, .items = items, .out = g_string_new(NULL)};

    exact_names_init(&rewriter.names, job, stage, tokens);
    for (int pass = 0; pass < PASSES; pass++) {
        g_string_truncate(rewriter.out, 0);
        g_hash_table_remove_all(rewriter.choices);
        rewriter.at = tokens_first(tokens);
        put_until(&rewriter, end, "");
    }
    for (unsigned i = 0; i < column_count; i++)
        decimal_columns[i] =
            kind_of_column(&rewriter, tokens_first(tokens), end, i) == NUMBER_DECIMAL;
    exact_names_clear(&rewriter.names);
    return g_string_free(rewriter.out, FALSE);
}
