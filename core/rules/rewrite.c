/* SQLite knows a column's type only where the column stands bare in a comparison, and has no
 * literal for a long number. This adds to an expression what it takes to mean what it says. */
#include "core/model/decimal.h"
#include "core/rules/evaluator.h"

#include <float.h>

#define COMPARISONS "= == <> != < <= > >= is"
#define DATE_FUNCTIONS "date time datetime julianday unixepoch strftime timediff"
/* Their result is one of their arguments. */
#define CHOOSING_FUNCTIONS "coalesce ifnull nullif min max iif"
/* What may come before a whole operand of a comparison, and after it. */
#define OPERAND_STARTS COMPARISONS " ( , and or not between case when then else"
#define OPERAND_ENDS COMPARISONS " ) , and or not between in when then else end"

struct rewriter {
    const struct schema *schema;
    bool has_decimals;
    GString *out;
};

/* From `first` up to `end`, which is not part of it. */
struct span {
    const struct token *first;
    const struct token *end;
};

static void put_span(const struct rewriter *rewriter, struct span span);

static const struct token *skip(const struct token *token)
{
    return (token->closer != NULL ? token->closer : token) + 1;
}

static bool is_call(const struct token *open, const char *functions)
{
    return open != NULL && token_is(open, "(") && token_is(open - 1, functions);
}

static bool starts_operand(const struct token *token)
{
    return token[-1].kind == TOKEN_END || token_is(token - 1, OPERAND_STARTS);
}

static bool ends_operand(const struct token *token)
{
    return token[1].kind == TOKEN_END || token_is(token + 1, OPERAND_ENDS);
}

static bool is_compared(const struct token *token)
{
    return starts_operand(token) && ends_operand(token) &&
           (token_is(token - 1, COMPARISONS) || token_is(token + 1, COMPARISONS " between"));
}

/* The column that a lone token is compared with, or NULL. */
static const struct column *compared_with(const struct schema *schema, const struct token *token)
{
    const struct token *list = token->parent;

    if (!starts_operand(token) || !ends_operand(token))
        return NULL;
    if (token_is(token - 1, COMPARISONS))
        return token[-2].kind != TOKEN_END ? input_find(schema, token - 2) : NULL;
    if (token_is(token - 1, "not") && token_is(token - 2, "is"))
        return input_find(schema, token - 3);
    if (token_is(token + 1, COMPARISONS))
        return input_find(schema, token + 2);
    if (is_call(list, "in"))
        return input_find(schema, list - (token_is(list - 2, "not") ? 3 : 2));
    return is_call(list, "nullif") ? input_find(schema, list + 1) : NULL;
}

static bool is_of(const struct column *column, enum value_type type)
{
    return column != NULL && column->array_delimiter == 0 && column->type == type;
}

static bool is_decimal_column(const struct column *column)
{
    return column != NULL && input_is_decimal(column);
}

/* The number for a value that is written as text, where its column comes in as a number. */
static const char *respell(const struct column *column, const struct token *string)
{
    static const struct {
        enum value_type type;
        const char *strings;
        const char *number;
    } spellings[] = {
        {TYPE_BOOLEAN, "'t' 'true'", "1"},
        {TYPE_BOOLEAN, "'f' 'false'", "0"},
        {TYPE_FLOAT, "'Infinity'", "9e999"},
        {TYPE_FLOAT, "'-Infinity'", "-9e999"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (is_of(column, spellings[i].type) && token_is(string, spellings[i].strings))
            return spellings[i].number;
    }
    return NULL;
}

/* Moves `branch` on to the next value that a (, a call or a CASE may give. Start with zeros. */
static bool next_branch(const struct token *open, struct span *branch)
{
    bool is_case = token_is(open, "case");
    const struct token *at = branch->end != NULL ? branch->end : open;

    while (at != open->closer) {
        bool is_value = is_case ? token_is(at, "then else") : at != open || !is_call(open, "iif");
        branch->first = ++at;
        while (at != open->closer && !token_is(at, is_case ? "when then else" : ","))
            at = skip(at);
        branch->end = at;
        if (is_value)
            return true;
    }
    return false;
}

static bool is_decimal(const struct schema *schema, struct span span);

static bool may_give_decimal(const struct schema *schema, const struct token *open)
{
    for (struct span branch = {0}; next_branch(open, &branch);) {
        if (is_decimal(schema, branch))
            return true;
    }
    return false;
}

/* If a choice among values starts here and one of them is a decimal, its ( or CASE; else NULL. */
static const struct token *decimal_choice(const struct schema *schema, const struct token *token)
{
    const struct token *open = is_call(token + 1, CHOOSING_FUNCTIONS) ? token + 1 : token;

    return (open != token || token_is(open, "case")) && may_give_decimal(schema, open) ? open
                                                                                       : NULL;
}

static bool is_decimal(const struct schema *schema, struct span span)
{
    const struct token *first = span.first;

    if (span.end <= first + 1)
        return span.end > first && is_decimal_column(input_find(schema, first));
    if (token_is(first, "("))
        return skip(first) == span.end && may_give_decimal(schema, first);
    if (is_call(first + 1, DECIMAL_FUNCTIONS))
        return skip(first + 1) == span.end;

    const struct token *open = decimal_choice(schema, first);
    return open != NULL && skip(open) == span.end;
}

/* If a number without an exponent starts here, perhaps with its minus, its digits; else NULL. */
static const struct token *plain_number(const struct token *token)
{
    const struct token *digits = token_is(token, "-") ? token + 1 : token;
    bool is_plain = digits->kind == TOKEN_NUMBER &&
                    strspn(digits->text.data, "0123456789.") >= digits->text.length;

    return is_plain ? digits : NULL;
}

static void put_number_as_text(const struct token *first, const struct token *digits, GString *out)
{
    g_string_append_printf(out, "'%s%.*s'", first != digits ? "-" : "", (int)digits->text.length,
                           digits->text.data);
}

/* The cast makes SQLite compare it as text, and so by the collation. */
static void open_decimal(GString *out)
{
    g_string_append(out, "(CAST(");
}

static void close_decimal(GString *out)
{
    g_string_append(out, " AS TEXT) COLLATE " DECIMAL_COLLATION ") ");
}

static void put_branch(const struct rewriter *rewriter, struct span branch)
{
    const struct token *digits = plain_number(branch.first);

    open_decimal(rewriter->out);
    if (digits != NULL && digits + 1 == branch.end) {
        put_number_as_text(branch.first, digits, rewriter->out);
    } else {
        g_string_append(rewriter->out, EXACT_FUNCTION "(");
        put_span(rewriter, branch);
        g_string_append(rewriter->out, ")");
    }
    close_decimal(rewriter->out);
}

static void put_token(const struct token *token, GString *out)
{
    bytes_put(out, token->text.data, token->text.length);
    bytes_put_byte(out, ' ');
}

static void put_decimal_choice(const struct rewriter *rewriter, const struct token *first,
                               const struct token *open)
{
    const struct token *done = open + 1;

    open_decimal(rewriter->out);
    for (; first <= open; first++)
        put_token(first, rewriter->out);
    for (struct span branch = {0}; next_branch(open, &branch); done = branch.end) {
        put_span(rewriter, (struct span){done, branch.first});
        put_branch(rewriter, branch);
    }
    put_span(rewriter, (struct span){done, skip(open)});
    close_decimal(rewriter->out);
}

/* SQLite would round it to a float. */
static bool is_long_operand(const struct token *first, const struct token *digits)
{
    struct decimal number = decimal_parse(digits->text);

    return number.whole.length + number.fraction.length > DBL_DIG && starts_operand(first) &&
           ends_operand(digits);
}

static bool is_in_date_function(const struct token *token)
{
    for (; token != NULL; token = token->parent) {
        if (is_call(token->parent, DATE_FUNCTIONS))
            return true;
    }
    return false;
}

static void put_lone_token(const struct rewriter *rewriter, const struct token *token)
{
    const struct column *column = input_find(rewriter->schema, token);
    const char *number = respell(compared_with(rewriter->schema, token), token);
    GString *out = rewriter->out;

    if (number != NULL) {
        g_string_append_printf(out, "%s ", number);
    } else if (is_of(column, TYPE_INSTANT) && is_in_date_function(token)) {
        /* They give null for a zone without minutes, and take no zone as UTC. */
        g_string_append_printf(out, "replace(%.*s, '+00', '') ", (int)token->text.length,
                               token->text.data);
    } else if (rewriter->has_decimals && is_of(column, TYPE_INTEGER) && is_compared(token)) {
        /* Or SQLite would turn a decimal on the other side into a float. */
        open_decimal(out);
        put_token(token, out);
        close_decimal(out);
    } else {
        put_token(token, out);
    }
}

/* Returns the first token that it has not put. */
static const struct token *put_next(const struct rewriter *rewriter, const struct token *token)
{
    const struct token *choice = decimal_choice(rewriter->schema, token);
    const struct token *digits = rewriter->has_decimals ? plain_number(token) : NULL;

    if (choice != NULL) {
        put_decimal_choice(rewriter, token, choice);
        return skip(choice);
    }
    if (is_call(token + 1, DECIMAL_FUNCTIONS)) {
        open_decimal(rewriter->out);
        put_token(token, rewriter->out);
        put_span(rewriter, (struct span){token + 1, skip(token + 1)});
        close_decimal(rewriter->out);
        return skip(token + 1);
    }
    if (digits != NULL && is_long_operand(token, digits)) {
        open_decimal(rewriter->out);
        put_number_as_text(token, digits, rewriter->out);
        close_decimal(rewriter->out);
        return digits + 1;
    }
    put_lone_token(rewriter, token);
    return token + 1;
}

static void put_span(const struct rewriter *rewriter, struct span span)
{
    while (span.first < span.end)
        span.first = put_next(rewriter, span.first);
}

char *rewrite_expression(const struct schema *schema, const GArray *tokens)
{
    struct rewriter rewriter = {schema, .out = g_string_new(NULL)};
    struct span all = {tokens_first(tokens), tokens_first(tokens)};

    for (; all.end->kind != TOKEN_END; all.end++)
        rewriter.has_decimals |= is_decimal_column(input_find(schema, all.end)) ||
                                 is_call(all.end, DECIMAL_FUNCTIONS " decimal_cmp");
    put_span(&rewriter, all);
    return g_string_free(rewriter.out, FALSE);
}

bool rewrite_reads_clock(const GArray *tokens)
{
    for (const struct token *token = tokens_first(tokens); token->kind != TOKEN_END; token++) {
        bool lacks_time = is_call(token, DATE_FUNCTIONS) &&
                          token->closer == token + (token_is(token - 1, "strftime") ? 2 : 1);
        if (lacks_time ||
            (token_is(token, "'now' 'localtime' 'utc'") && is_in_date_function(token)))
            return true;
    }
    return false;
}
