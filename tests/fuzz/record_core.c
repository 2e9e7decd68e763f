/* Seeds from the log, Kafka's records, and what users write. */
#include "core/channel/seek.h"
#include "core/decode/decoder.h"
#include "core/rules/projection.h"
#include "core/service/intake.h"
#include "core/tree/files.h"
#include "tests/fuzz/seed.h"

INTERCEPT(block_pack);
void fake_block_pack(struct block *block, uint64_t segment_seed, GString *stored)
{
    SEED("log");
    g_autoptr(GString) part = g_string_new(NULL);

    /* Most seeds come with some damage for the fuzzer to vary. */
    uint32_t damage = g_random_int();
    seed_set_context(&seed, (struct slice){(char *)&damage, damage % 3 > 0 ? sizeof damage : 0});
    if (block->flags & BLOCK_KEY)
        seed_save(&seed, 0, USUAL_SEED);
    if (seed.parts == NULL)
        seed_add(&seed, slice_of(seed.context));
    bytes_put_byte(part, (int)block->flags);
    bytes_put_slice(part, slice_of(block->records));
    seed_add(&seed, slice_of(part));
    if (seed.parts->len < 4 * USUAL_SEED)
        seed_save(&seed, seed.count % 2, SIZE_MAX);
    real_block_pack(block, segment_seed, stored);
}

static _Thread_local unsigned records_variant;

INTERCEPT(decoder_new);
struct decoder *fake_decoder_new(const struct source_setup *setup, struct source_output output)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(record_formats); i++) {
        if (config_is(setup->channel, "format", record_formats[i]))
            records_variant = i;
    }
    return real_decoder_new(setup, output);
}

INTERCEPT(decoder_read);
int fake_decoder_read(struct decoder *decoder, struct lane *lane, const struct input *record,
                      struct error *error)
{
    SEED("records");
    g_autoptr(GString) stamp = g_string_new(NULL);

    if (record->stamp != NULL)
        stamp_put(record->stamp, stamp);
    seed_add(&seed, slice_of(stamp));
    seed_add(&seed, record->key);
    seed_add(&seed, record->value);
    seed_add(&seed, record->tag);
    seed_add(&seed, record->cascade);
    seed_save(&seed, records_variant, USUAL_SEED);
    return real_decoder_read(decoder, lane, record, error);
}

static void save_config(const struct kind *kind, const char *start, const char *text)
{
    SEED("config");
    g_autofree char *whole = g_strconcat(start, text, NULL);

    for (unsigned i = 0; i < G_N_ELEMENTS(configured_kinds); i++) {
        if (configured_kinds[i] == kind) {
            seed_add(&seed, slice_of_text(whole));
            seed_save(&seed, i, 0);
        }
    }
}

INTERCEPT(config_parse);
struct config *fake_config_parse(const char *text, const struct config_key *keys,
                                 struct error *error)
{
    const struct kind *kind = strstr(text, "://") != NULL ? &connection_kind : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(configured_kinds); i++)
        kind = configured_kinds[i]->keys == keys ? configured_kinds[i] : kind;
    save_config(kind, "", text);
    return real_config_parse(text, keys, error);
}

INTERCEPT(rules_new);
struct rules *fake_rules_new(const struct config *applier, const struct config *source,
                             const struct config *target, struct error *error)
{
    g_autofree char *channel = config_peek(config_source(applier), "channel");

    if (channel == NULL)
        save_config(&applier_kind, "channel = c\ntarget = t\n", config_source(applier));
    return real_rules_new(applier, source, target, error);
}

static void save_lines(char **lines)
{
    SEED("verbs");

    for (; *lines != NULL; lines++)
        seed_add(&seed, slice_of_text(*lines));
    seed_save(&seed, 0, 0);
}

INTERCEPT(control_take);
void fake_control_take(struct object *object, char **lines, struct request *request)
{
    save_lines(lines);
    real_control_take(object, lines, request);
}

INTERCEPT(seek_parse);
int fake_seek_parse(const char *text, int64_t now, struct seek_target *target, struct error *error)
{
    save_lines((char *[]){(char *)text, NULL});
    return real_seek_parse(text, now, target, error);
}

INTERCEPT(intake_read);
int fake_intake_read(const struct job *job, struct slice request, struct rowset *rows,
                     struct datum *params, struct arena *arena, struct error *error)
{
    SEED("requests");

    seed_add(&seed, slice_of_text(config_source(job->config)));
    seed_add(&seed, slice_of_text(""));
    seed_add(&seed, request);
    seed_save(&seed, 0, 0);
    return real_intake_read(job, request, rows, params, arena, error);
}
