#include "connectors/postgres/query.h"

#include "connectors/postgres/locale_sql.h"
#include "connectors/postgres/types.h"

struct query_session {
    struct link *link;
    struct types *types;
    GPtrArray *queries;
};

static void free_prepared(void *data)
{
    struct prepared *prepared = data;

    query_release(&prepared->query);
    query_row_clear(&prepared->arguments);
    g_free(prepared->parameter_types);
    g_free(prepared->pointers);
    g_free(prepared->row);
    g_free(prepared->refusal);
    g_free(prepared);
}

static void close_session(struct query_session *session)
{
    g_ptr_array_unref(session->queries);
    types_free(session->types);
    link_close(session->link);
    g_free(session);
}

static struct query_session *open_session(struct task *task, const struct config *connection,
                                          struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);

    if (link == NULL || link_act_as_user(link, error) != 0 ||
        link_run(link, error, "SET default_transaction_read_only = on") != 0)
        return NULL;
    link->patience = 0;

    struct query_session *session = g_new(struct query_session, 1);
    *session = (struct query_session){link, types_new(link),
                                      g_ptr_array_new_with_free_func(free_prepared)};
    link = NULL;
    return session;
}

static PGresult *collect(struct link *link, int was_sent, struct error *error)
{
    if (was_sent)
        return link_collect(link, error);
    link_fail(link, NULL, error);
    return NULL;
}

static struct schema *columns_of(struct types *types, const PGresult *described,
                                 struct error *error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct shape_column));

    for (int i = 0; i < PQnfields(described); i++) {
        struct shape_column column = {.name = PQfname(described, i),
                                      .type = PQftype(described, i),
                                      .modifier = PQfmod(described, i),
                                      .expression = ""};
        g_array_append_val(columns, column);
    }
    return types_make_schema(types, "", "", columns, error);
}

/* Fails if the type of a column or a parameter has money that would be misread. */
static int check_money(struct link *link, Oid type, const char *what, const char *name,
                       struct error *error)
{
    if (!link->misreads_money)
        return 0;

    g_autoptr(PGresult) found = link_query(
        link, error, "SELECT FROM (SELECT %u::oid) a (atttypid) WHERE " HAS_MONEY_SQL, type);
    if (found == NULL || PQntuples(found) == 0)
        return found != NULL ? 0 : -1;
    error_set(error, EINVAL, "the %s%s has money, and lc_monetary has other than two decimals",
              what, name);
    error_hint(error, "go through numeric, as in price::numeric or :price::numeric::money");
    return error_as_conflict(error);
}

static int describe(struct query_session *session, struct prepared *prepared, const char *sql,
                    struct error *error)
{
    struct link *link = session->link;
    g_autoptr(PGresult) parsed =
        collect(link, PQsendPrepare(link->connection, prepared->name, sql, 0, NULL), error);

    if (parsed == NULL && (link_failed_with(link, "42P18") || link_failed_with(link, "42P08")))
        return error_hint(error, "cast the parameter, as in :name::text");
    if (parsed == NULL)
        return -1;

    g_autoptr(PGresult) described =
        collect(link, PQsendDescribePrepared(link->connection, prepared->name), error);
    if (described == NULL)
        return -1;
    if (PQnfields(described) == 0)
        return query_refuse_writing(error);
    prepared->parameter_count = (size_t)PQnparams(described);
    prepared->parameter_types = g_new(Oid, prepared->parameter_count);
    for (size_t i = 0; i < prepared->parameter_count; i++) {
        prepared->parameter_types[i] = PQparamtype(described, (int)i);
        if (check_money(link, prepared->parameter_types[i],
                        "parameter :", prepared->query.parameters[i], error) != 0)
            return -1;
    }
    for (int i = 0; i < PQnfields(described); i++) {
        if (check_money(link, PQftype(described, i), "column ", PQfname(described, i), error) != 0)
            return -1;
    }
    prepared->arguments = query_row_new(prepared->parameter_count);
    prepared->pointers = g_new(const char *, prepared->parameter_count);
    prepared->row = g_new(struct datum, PQnfields(described));
    prepared->query.columns = columns_of(session->types, described, error);
    return prepared->query.columns != NULL ? 0 : -1;
}

static struct query *prepare(struct query_session *session, const char *sql, struct error *error)
{
    static const struct query_syntax syntax = {"$", true, "$", .has_dollar_quotes = true};
    struct prepared *prepared = g_new0(struct prepared, 1);
    g_autofree char *text = query_translate(&syntax, sql, &prepared->query.parameters, NULL, error);

    g_ptr_array_add(session->queries, prepared);
    g_snprintf(prepared->name, sizeof prepared->name, "q%u", session->queries->len);
    prepared->link = session->link;
    session->link->hides_values = false;

    int result = text != NULL ? describe(session, prepared, text, error) : -1;
    session->link->hides_values = true;
    if (result == 0)
        return &prepared->query;
    note_loss(error);
    return NULL;
}

const struct query_ops postgres_query_ops = {
    .open = open_session,
    .close = close_session,
    .prepare = prepare,
    .run = prepared_run,
    .send = prepared_send,
    .receive = prepared_receive,
};
