#include "core/service/exact_names.h"

#include "core/service/exact.h"
#include "core/service/heading.h"

#define KEYWORDS                                                                                   \
    "all and as asc between by case collate cross desc distinct else end escape except exists "    \
    "from full glob group having in inner intersect is isnull join left like limit materialized "  \
    "natural not notnull nulls on or order regexp right select then union using values when "      \
    "where window with"

bool exact_is_name(const struct token *token)
{
    return token->kind == TOKEN_QUOTED_NAME ||
           (token->kind == TOKEN_WORD && !token_is(token, KEYWORDS));
}

static char *folded_name(const struct token *token)
{
    g_autofree char *name = token_name(token);

    return g_ascii_strdown(name, -1);
}

void exact_names_init(struct exact_names *names, const struct job *job, const struct stage *stage,
                      const GArray *tokens)
{
    *names = (struct exact_names){job, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (const struct token *token = tokens_first(tokens); token->kind != TOKEN_END; token++) {
        g_autofree char *name = token_is(token - 1, "from join , (") ? token_name(token) : NULL;
        const struct stage *read = name != NULL ? job_find_stage(job, name) : NULL;
        if (read == NULL || read->kind == STAGE_SINK || read->place >= stage->place)
            continue;

        const struct token *alias = token + (token_is(token + 1, "as") ? 2 : 1);
        g_hash_table_insert(names->tables, folded_name(token), (void *)read);
        if (exact_is_name(alias))
            g_hash_table_insert(names->tables, folded_name(alias), (void *)read);
    }
}

void exact_names_clear(struct exact_names *names)
{
    g_hash_table_unref(names->tables);
    g_hash_table_unref(names->aliases);
}

void exact_names_add(struct exact_names *names, const struct token *alias, enum number_kind kind)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number in a table */
    g_hash_table_insert(names->aliases, folded_name(alias), GINT_TO_POINTER(kind));
}

enum number_kind exact_field_kind(const struct attribute *field)
{
    if (!field->is_typed || field->array_delimiter != 0)
        return NUMBER_OTHER;
    return field->type == TYPE_DECIMAL ? NUMBER_DECIMAL
           : field->type == TYPE_FLOAT ? NUMBER_FLOAT
                                       : NUMBER_OTHER;
}

static enum number_kind kind_in(const struct stage *stage, const char *name)
{
    int place = heading_find_folded(stage->fields, name);

    return place >= 0 ? exact_field_kind(heading_at(stage->fields, (size_t)place)) : NUMBER_OTHER;
}

enum number_kind exact_names_kind(const struct exact_names *names, const struct token *table,
                                  const struct token *column)
{
    g_autofree char *name = folded_name(column);
    g_autofree char *table_name = table != NULL ? folded_name(table) : NULL;
    void *stage = table != NULL ? g_hash_table_lookup(names->tables, table_name) : NULL;
    enum number_kind kind = NUMBER_OTHER;
    GHashTableIter each;

    if (stage != NULL)
        return kind_in(stage, name);
    g_hash_table_iter_init(&each, names->tables);
    while (kind != NUMBER_DECIMAL && g_hash_table_iter_next(&each, NULL, &stage)) {
        if (kind_in(stage, name) != NUMBER_OTHER)
            kind = kind_in(stage, name);
    }
    return kind != NUMBER_OTHER
               ? kind
               : (enum number_kind)GPOINTER_TO_INT(g_hash_table_lookup(names->aliases, name));
}

bool exact_ends_item(const struct token *token)
{
    return token->kind == TOKEN_END ||
           token_is(token, ", ) from where group order limit union except intersect");
}

static const struct token *end_of_item(const struct token *token)
{
    while (!exact_ends_item(token) || (token_is(token, "from") && token_is(token - 1, "distinct")))
        token = (token->closer ?: token) + 1;
    return token;
}

const struct token *exact_item_at(const struct token *select, unsigned place)
{
    const struct token *item = select + 1 + token_is(select + 1, "distinct all");

    for (; place > 0; place--) {
        const struct token *end = end_of_item(item);
        if (!token_is(end, ",") || token_is(end - 1, "*"))
            return NULL;
        item = end + 1;
    }
    return item;
}

const struct token *exact_column_name(const struct token *open, unsigned place)
{
    const struct token *before = open - 1;

    while (token_is(before, "as not materialized"))
        before--;
    if (before < open - 1 && token_is(before, ")")) {
        size_t step = 1 + 2 * (size_t)place;
        return step < (size_t)(before - before->parent) ? before->parent + step : NULL;
    }

    const struct token *item = exact_item_at(open + 1, place);
    const struct token *last = end_of_item(item) - 1;
    bool has_alias = last > item && exact_is_name(last) &&
                     (token_is(last - 1, "as )") || last[-1].kind != TOKEN_SYMBOL);
    return has_alias ? last : NULL;
}

static int put_param(const struct job *job, const struct token *token, GString *out,
                     struct error *error)
{
    g_autofree char *name = token->kind == TOKEN_NUMBER
                                ? g_strndup(token->text.data, token->text.length)
                                : token_name(token);
    int place = name != NULL ? heading_find_folded(job->params, name) : -1;

    if (place < 0)
        return heading_refuse(job->params, NULL, "parameter", name != NULL ? name : "", error);
    g_string_append_printf(out, "?%d ", place + 1);
    return 0;
}

char *exact_number_params(const struct job *job, const char *query, struct error *error)
{
    g_autoptr(GArray) tokens = tokens_split_query(query, error);
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = query;

    if (tokens == NULL)
        return NULL;
    for (const struct token *token = tokens_first(tokens); token->kind != TOKEN_END; token++) {
        if (token_is(token, ";") && token[1].kind == TOKEN_END)
            break;
        if (token_is(token, "; # ? @ $")) {
            error_set(error, EINVAL, "its query has a %c", *token->text.data);
            error_hint(error, "write one SELECT, with :name for a parameter");
            return NULL;
        }

        bool is_param = token_is(token, ":");
        bytes_put(out, copied,
                  (size_t)(token->text.data - copied) + (is_param ? 0 : token->text.length));
        if (is_param && put_param(job, ++token, out, error) != 0)
            return NULL;
        copied = token->text.data + token->text.length;
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}
