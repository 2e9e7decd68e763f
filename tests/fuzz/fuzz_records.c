/* Kafka's records, down to the log. Each is five parts: its stamp, key, value, tag and cascade. */
#include "core/decode/decoder.h"
#include "tests/fuzz/capture.h"

enum {
    PARTS_OF_A_RECORD = 5
};

static struct slice header_at(const GPtrArray *parts, guint place)
{
    return part_at(parts, place).length > 0 ? part_at(parts, place) : (struct slice){0};
}

static void take_record(struct decoder *decoder, struct lane *lane, unsigned variant,
                        const GPtrArray *parts, guint first)
{
    struct error error = {0};
    struct stamp stamp;
    bool is_stamped = stamp_parse(part_at(parts, first), &stamp);
    struct input record = {
        "shop.public.t",
        .offset = first,
        .key = part_at(parts, first + 1),
        .value = part_at(parts, first + 2),
        .stamp = is_stamped ? &stamp : NULL,
        .is_in_order = is_stamped || !(variant & 0x80),
        .tag = is_stamped ? header_at(parts, first + 3) : (struct slice){0},
        .cascade = is_stamped ? header_at(parts, first + 4) : (struct slice){0},
        .changes_key = variant & 0x40,
    };

    if (decoder_read(decoder, lane, &record, &error) == 0)
        return;
    check_error(&error);
    require(error.code == ESOURCEGAP && decoder_skip(decoder, lane, &record, &error) == 0,
            slice_of_text(error.message));
}

static void check_resumable(struct decoder *decoder, const struct channel_stand_in *channel)
{
    g_autoptr(GString) saved = g_string_new(NULL);
    struct decoder *resumed = decoder_new(&channel->setup, channel->output);

    decoder_save(decoder, saved);

    struct reader in = reader_of(slice_of(saved));
    decoder_restore(resumed, &in, LAYOUT_LATEST);
    require(!in.overrun && !reader_has_more(&in), slice_of(saved));
    decoder_free(resumed);
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    g_autofree char *config =
        g_strconcat("format = ", record_formats[variant % G_N_ELEMENTS(record_formats)], NULL);
    struct lane_memory memory = {0};
    struct channel_stand_in channel;

    capture_start(&channel, config, false);

    struct decoder *decoder = decoder_new(&channel.setup, channel.output);
    struct lane *lane = lane_new(channel.output.directory, &memory);
    for (guint first = 0; first < parts->len; first += PARTS_OF_A_RECORD)
        take_record(decoder, lane, variant, parts, first);
    check_resumable(decoder, &channel);
    lane_free(lane);
    decoder_free(decoder);
    capture_end(&channel);
}
