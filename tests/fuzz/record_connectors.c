/* Seeds from what MySQL and PostgreSQL send. */
#include "connectors/mysql/binlog/query.h"
#include "connectors/mysql/values/layout.h"
#include "connectors/postgres/pgoutput.h"
#include "tests/fuzz/seed.h"

static unsigned variant_of(const struct client *server)
{
    return server->is_mariadb * VARIANT_MARIADB | server->folds_names * VARIANT_FOLDS_NAMES;
}

INTERCEPT(dump_next);
int fake_dump_next(struct dump *dump, struct raw_event *raw, struct error *error)
{
    SEED("binlog");
    int found = real_dump_next(dump, raw, error);
    struct binlog_event event;

    if (found <= 0 || !binlog_event_parse(raw->bytes, &event))
        return found;
    if (binlog_event_starts(&event, &(struct binlog_start){0}))
        seed_save(&seed, variant_of(dump_client(dump)) | VARIANT_TOLERANT, USUAL_SEED);
    if (event.type == BINLOG_FORMAT)
        seed_set_context(&seed, raw->bytes);
    if (event.type != BINLOG_ROTATE)
        seed_add(&seed, raw->bytes);
    return found;
}

INTERCEPT(statement_read);
void fake_statement_read(const struct statement_text *text, struct statement *statement)
{
    SEED("mysql_ddl");

    seed_add(&seed, text->sql);
    seed_save(&seed, variant_of(text->server), 0);
    real_statement_read(text, statement);
}

INTERCEPT(statement_outcomes);
GArray *fake_statement_outcomes(const struct statement_text *text, GHashTable *definitions)
{
    SEED("mysql_ddl");

    if (g_hash_table_size(definitions) == 0)
        seed_save(&seed, variant_of(text->server), 0);
    seed_add(&seed, text->sql);
    if (seed.parts->len > USUAL_SEED)
        seed_save(&seed, variant_of(text->server), 0);
    return real_statement_outcomes(text, definitions);
}

/* Rows are paired with the latest table map, which is nearly always theirs. */
static _Thread_local struct seed values = {.fuzzer = "mysql_values"};
static _Thread_local unsigned values_variant;

INTERCEPT(layout_parse);
struct layout *fake_layout_parse(struct slice columns, const struct client *server,
                                 struct charsets *charsets, const struct definition *known,
                                 struct error *error)
{
    seed_set_context(&values, columns);
    values_variant = variant_of(server);
    seed_add(&values, columns);
    seed_save(&values, values_variant, 0);
    return real_layout_parse(columns, server, charsets, known, error);
}

INTERCEPT(layout_take_row);
int fake_layout_take_row(struct layout *layout, struct reader *image, GString *row,
                         struct error *error)
{
    const char *start = image->at;
    int result = real_layout_take_row(layout, image, row, error);

    if (result == 0) {
        seed_add(&values, (struct slice){start, (size_t)(image->at - start)});
        seed_save(&values, values_variant, 0);
    }
    return result;
}

INTERCEPT(layout_take_partial_row);
int fake_layout_take_partial_row(struct layout *layout, struct slice old_image,
                                 struct reader *image, GString *row, struct error *error)
{
    seed_add(&values, old_image);
    seed_add(&values, (struct slice){image->at, (size_t)(image->end - image->at)});
    seed_save(&values, values_variant | VARIANT_PARTIAL, 0);
    return real_layout_take_partial_row(layout, old_image, image, row, error);
}

INTERCEPT(decoder_take);
int fake_decoder_take(struct decoder *decoder, struct slice message, struct error *error)
{
    SEED("pgoutput");

    if (message.length > 0 && *message.data == 'R')
        seed_set_context(&seed, message);
    seed_add(&seed, message);
    if (message.length > 0 && *message.data == 'C')
        seed_save(&seed, 0, USUAL_SEED);
    return real_decoder_take(decoder, message, error);
}
