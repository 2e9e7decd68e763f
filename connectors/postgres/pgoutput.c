#include "connectors/postgres/pgoutput.h"

#include "connectors/postgres/place.h"

enum {
    USUAL_ROW = 64 << 10
};

struct wire_relation {
    struct relation relation;
    bool is_chosen;
    bool has_dropped_changes;
    bool has_identity;
    struct schema *schema;  /* made at its first change that is not dropped */
    unsigned types_version; /* the tracker's, at that time */
    /* For each column on the wire, its column in the schema, or NULL if it is generated. */
    const struct column **columns;
    uint64_t gap_commit; /* the transaction in which it last got a gap in place of a change */
};

static void clear_column(void *column)
{
    g_free((char *)((struct shape_column *)column)->name);
}

static void free_relation(void *data)
{
    struct wire_relation *wire = data;

    g_free(wire->relation.namespace);
    g_free(wire->relation.name);
    g_array_unref(wire->relation.columns);
    schema_unref(wire->schema);
    g_free(wire->columns);
    g_free(wire);
}

void decoder_init(struct decoder *decoder, struct tracker *tracker, const struct resume *resume,
                  uint64_t slot_position)
{
    *decoder = (struct decoder){
        .tracker = tracker,
        .resume = *resume,
        .is_verified = slot_position >= resume->watermark,
        .owes_last_commit = resume->last_commit != 0 && slot_position <= resume->last_commit,
        .relations = g_hash_table_new_full(NULL, NULL, NULL, free_relation),
        .keyed_leaves = g_hash_table_new(NULL, NULL),
        .before = g_string_new(NULL),
        .after = g_string_new(NULL),
        .old_values = g_array_new(FALSE, FALSE, sizeof(struct value)),
    };
    witnesses_init(&decoder->witnesses, tracker);
}

void decoder_clear(struct decoder *decoder)
{
    if (decoder->relations == NULL)
        return;
    witnesses_clear(&decoder->witnesses);
    g_hash_table_unref(decoder->relations);
    g_hash_table_unref(decoder->keyed_leaves);
    g_string_free(decoder->before, TRUE);
    g_string_free(decoder->after, TRUE);
    g_array_unref(decoder->old_values);
}

static int fail_as_malformed(struct error *error)
{
    error_set(error, EPROTO, "the source sent a change that cannot be decoded");
    return error_hint(error, "nothing has been skipped; report this with the server's version");
}

static int fail_as_diverged(const struct decoder *decoder, struct error *error)
{
    char position[LSN_SIZE];

    error_set(error, 0,
              "gap: the source's changes before %s are not those in the log, so it has been "
              "restored from an older copy",
              lsn_format(decoder->resume.watermark, position));
    return fail_as_gap(error);
}

static int verify(struct decoder *decoder, struct error *error)
{
    if (decoder->owes_last_commit)
        return fail_as_diverged(decoder, error);
    decoder->is_verified = true;
    return 0;
}

int decoder_advance(struct decoder *decoder, uint64_t position, struct error *error)
{
    if (decoder->is_in_transaction || position < decoder->resume.watermark)
        return 0;
    if (verify(decoder, error) != 0)
        return -1;
    decoder->resume.watermark = position;
    return 0;
}

static int take_begin(struct decoder *decoder, struct reader *in, struct error *error)
{
    char position[LSN_SIZE];

    if (decoder->is_in_transaction)
        return fail_as_malformed(error);
    decoder->commit = reader_big_endian(in, 8);
    decoder->commit_time = (int64_t)(reader_big_endian(in, 8) + POSTGRES_EPOCH_US);
    decoder->tracker->xid = (uint32_t)reader_big_endian(in, 4);
    decoder->is_in_transaction = true;
    decoder->is_resent = decoder->commit < decoder->resume.watermark;
    decoder->has_changes = false;
    witnesses_begin(&decoder->witnesses, decoder->commit);
    log_begin(decoder->tracker->output.log, decoder->commit_time,
              lsn_format(decoder->commit, position));
    return decoder->is_resent ? 0 : verify(decoder, error);
}

static void forget_dropped(struct decoder *decoder)
{
    GArray *dropped = decoder->tracker->dropped;

    for (; dropped->len > 0; dropped->len--) {
        void *oid = GUINT_TO_POINTER(g_array_index(dropped, uint32_t, dropped->len - 1));
        if (decoder->announced == g_hash_table_lookup(decoder->relations, oid))
            decoder->announced = NULL;
        decoder->latest = NULL;
        g_hash_table_remove(decoder->relations, oid);
        g_hash_table_remove(decoder->keyed_leaves, oid);
    }
}

static int take_commit(struct decoder *decoder, struct reader *in, struct error *error)
{
    struct resume *resume = &decoder->resume;

    reader_take(in, 1 + 8);
    uint64_t end = reader_big_endian(in, 8);
    if (!decoder->is_in_transaction || in->overrun)
        return fail_as_malformed(error);
    if (witnesses_check(&decoder->witnesses, error) != 0)
        return -1;
    if (decoder->has_changes && !decoder->is_resent) {
        resume->last_commit = decoder->commit;
        resume->last_commit_time = decoder->commit_time;
    } else if (decoder->has_changes && decoder->commit >= resume->last_commit) {
        if (decoder->commit > resume->last_commit ||
            decoder->commit_time != resume->last_commit_time)
            return fail_as_diverged(decoder, error);
        decoder->owes_last_commit = false;
    }
    log_commit(decoder->tracker->output.log);
    forget_dropped(decoder);
    decoder->is_in_transaction = false;
    return decoder_advance(decoder, end, error);
}

static char *take_name(struct reader *in)
{
    size_t length = strnlen(in->at, (size_t)(in->end - in->at));
    struct slice name = reader_take(in, length + 1);

    return g_utf8_make_valid(name.data, (gssize)MIN(length, name.length));
}

static void take_relation(struct decoder *decoder, struct reader *in)
{
    struct wire_relation *wire = g_new0(struct wire_relation, 1);
    struct relation *relation = &wire->relation;

    relation->oid = (uint32_t)reader_big_endian(in, 4);
    relation->namespace = take_name(in);
    relation->name = take_name(in);
    relation->logs_whole_rows = reader_byte(in) == 'f';
    relation->columns = g_array_new(FALSE, FALSE, sizeof(struct shape_column));
    g_array_set_clear_func(relation->columns, clear_column);
    for (uint64_t left = reader_big_endian(in, 2); left > 0 && !in->overrun; left--) {
        struct shape_column column = {.key_rank = reader_byte(in) & 1, .expression = ""};
        column.name = take_name(in);
        column.type = (uint32_t)reader_big_endian(in, 4);
        column.modifier = (int32_t)reader_big_endian(in, 4);
        wire->has_identity |= column.key_rank > 0;
        g_array_append_val(relation->columns, column);
    }
    wire->is_chosen =
        selection_has(decoder->tracker->setup->tables, relation->namespace, relation->name) &&
        !g_pattern_match_simple("$GRADELY_*$", relation->name);
    g_hash_table_remove(decoder->keyed_leaves, GUINT_TO_POINTER(relation->oid));
    g_hash_table_insert(decoder->relations, GUINT_TO_POINTER(relation->oid), wire);
    decoder->announced = wire;
    decoder->latest = NULL;
}

static int make_schema(struct decoder *decoder, struct wire_relation *wire, struct error *error)
{
    const GArray *sent = wire->relation.columns;
    guint next = 0;

    g_clear_pointer(&wire->schema, schema_unref);
    g_clear_pointer(&wire->columns, g_free);
    log_suspend_trail(decoder->tracker->output.log, true);
    wire->schema = tracker_take_relation(decoder->tracker, &wire->relation, error);
    log_suspend_trail(decoder->tracker->output.log, false);
    if (wire->schema == NULL)
        return -1;
    wire->types_version = decoder->tracker->types_version;
    wire->columns = g_new0(const struct column *, sent->len + 1);
    for (guint i = 0; i < sent->len && next < wire->schema->columns->len; i++) {
        const struct column *column = schema_column(wire->schema, next);
        if (strcmp(column->name, g_array_index(sent, struct shape_column, i).name) == 0) {
            wire->columns[i] = column;
            next++;
        }
    }
    return 0;
}

/* Returns 1 and the table of a change that belongs in the log, 0 for one that does not, or -1. */
static int find_relation(struct decoder *decoder, uint32_t oid, struct wire_relation **found,
                         struct error *error)
{
    if (decoder->latest == NULL || decoder->latest->relation.oid != oid)
        decoder->latest = g_hash_table_lookup(decoder->relations, GUINT_TO_POINTER(oid));

    struct wire_relation *wire = *found = decoder->latest;
    if (wire == NULL || !decoder->is_in_transaction)
        return fail_as_malformed(error);
    decoder->has_changes = true;
    if (!wire->is_chosen && !wire->has_dropped_changes) {
        wire->has_dropped_changes = true;
        tracker_take_dropped_change(decoder->tracker, oid);
    }
    if (decoder->is_resent || !wire->is_chosen)
        return 0;
    if (wire->schema != NULL && wire->types_version == decoder->tracker->types_version)
        return 1;
    return make_schema(decoder, wire, error) == 0 ? 1 : -1;
}

/* A partition is announced right before its first change, which bears its root's oid. If it logs
 * less than the root claims, old rows come with false nulls. */
static void note_partition(struct decoder *decoder, uint32_t root, const struct wire_relation *leaf)
{
    if (!leaf->relation.logs_whole_rows && leaf->has_identity)
        g_hash_table_insert(decoder->keyed_leaves, GUINT_TO_POINTER(leaf->relation.oid),
                            GUINT_TO_POINTER(root));
}

static int take_partition(struct decoder *decoder, uint32_t root, struct partition *leaf,
                          struct error *error)
{
    log_suspend_trail(decoder->tracker->output.log, true);

    int result = tracker_take_partition(decoder->tracker, root, leaf, error);
    log_suspend_trail(decoder->tracker->output.log, false);
    return result;
}

static gboolean has_root(void *leaf G_GNUC_UNUSED, void *root, void *wanted)
{
    return root == wanted;
}

static bool logs_whole_rows(const struct decoder *decoder, const struct wire_relation *wire)
{
    return wire->relation.logs_whole_rows &&
           g_hash_table_find(decoder->keyed_leaves, has_root,
                             GUINT_TO_POINTER(wire->relation.oid)) == NULL;
}

static inline struct value take_value(struct reader *in)
{
    unsigned kind = reader_byte(in);

    if (kind == 't')
        return (struct value){VALUE_TEXT, reader_take(in, reader_big_endian(in, 4))};
    in->overrun |= kind != 'n' && kind != 'u';
    return (struct value){kind == 'n' ? VALUE_NULL : VALUE_ABSENT, {"", 0}};
}

static void take_old_row(struct decoder *decoder, const struct wire_relation *wire,
                         struct reader *in, struct change *change)
{
    guint count = wire->relation.columns->len;

    in->overrun |= reader_big_endian(in, 2) != count;
    g_array_set_size(decoder->old_values, count);
    for (guint i = 0; i < count; i++) {
        struct value value = take_value(in);
        if (wire->columns[i] == NULL)
            continue;
        if (!change->before_is_whole && wire->columns[i]->key_rank == 0)
            value = (struct value){VALUE_ABSENT, {"", 0}};
        g_array_index(decoder->old_values, struct value, i) = value;
        row_put(decoder->before, value);
    }
    change->before = slice_of(decoder->before);
}

/* A large value that is unchanged is not sent again, but the old row may have it. Returns whether
 * the key is complete. */
static bool take_new_row(struct decoder *decoder, const struct wire_relation *wire,
                         struct reader *in, struct change *change)
{
    guint count = wire->relation.columns->len;
    bool has_key = true;

    in->overrun |= reader_big_endian(in, 2) != count;
    for (guint i = 0; i < count; i++) {
        struct value value = take_value(in);
        if (wire->columns[i] == NULL)
            continue;
        if (value.kind == VALUE_ABSENT) {
            if (change->before.data != NULL)
                value = g_array_index(decoder->old_values, struct value, i);
            has_key &= value.kind != VALUE_ABSENT || wire->columns[i]->key_rank == 0;
        }
        row_put(decoder->after, value);
    }
    change->after = slice_of(decoder->after);
    return has_key;
}

static int take_change(struct decoder *decoder, enum op op, struct reader *in, struct error *error)
{
    uint32_t oid = (uint32_t)reader_big_endian(in, 4);
    struct wire_relation *wire;

    const struct wire_relation *leaf = g_steal_pointer(&decoder->announced);
    bool is_new_leaf = leaf != NULL && leaf->relation.oid != oid;
    struct partition partition = {.oid = is_new_leaf ? leaf->relation.oid : 0};
    if (is_new_leaf)
        note_partition(decoder, oid, leaf);

    int is_wanted = find_relation(decoder, oid, &wire, error);
    if (is_wanted <= 0)
        return is_wanted;
    if (is_new_leaf && take_partition(decoder, oid, &partition, error) != 0)
        return -1;

    struct change change = {.op = op, .schema = wire->schema};
    unsigned part = reader_byte(in);
    bool is_identified = true;
    if (op != OP_INSERT && (part == 'K' || part == 'O')) {
        change.before_is_whole = part == 'O' && logs_whole_rows(decoder, wire);
        take_old_row(decoder, wire, in, &change);
        part = op == OP_UPDATE ? reader_byte(in) : 0;
    }
    if (op != OP_DELETE && part == 'N')
        is_identified = take_new_row(decoder, wire, in, &change);
    if (in->overrun || (op == OP_DELETE ? change.before.data : change.after.data) == NULL)
        return fail_as_malformed(error);
    if (is_identified && (op == OP_INSERT || wire->schema->has_key || change.before_is_whole)) {
        if (is_new_leaf || g_hash_table_size(decoder->witnesses.roots) > 0)
            witnesses_take_change(&decoder->witnesses, oid, partition, &change);
        return log_append(decoder->tracker->output.log, &change, error);
    }

    /* The source has not said which row it means. */
    if (wire->gap_commit == decoder->commit)
        return 0;
    wire->gap_commit = decoder->commit;
    return tracker_put_gap(decoder->tracker, wire->schema, error);
}

static int take_truncate(struct decoder *decoder, struct reader *in, struct error *error)
{
    uint64_t count = reader_big_endian(in, 4);
    struct wire_relation *wire;

    reader_byte(in);
    decoder->announced = NULL;
    for (; count > 0; count--) {
        int is_wanted = find_relation(decoder, (uint32_t)reader_big_endian(in, 4), &wire, error);
        if (is_wanted < 0)
            return -1;
        if (is_wanted == 0)
            continue;
        tracker_take_truncation(decoder->tracker, wire->relation.oid);
        witnesses_take_truncation(&decoder->witnesses, wire->relation.oid);
        if (log_append(decoder->tracker->output.log,
                       &(struct change){.op = OP_TRUNCATE, .schema = wire->schema}, error) != 0)
            return -1;
    }
    return 0;
}

static int take_message(struct decoder *decoder, struct reader *in, struct error *error)
{
    bool is_transactional = reader_byte(in) & 1;
    struct trigger_note note;

    reader_take(in, 8);
    g_autofree char *prefix = take_name(in);
    struct slice content = reader_take(in, reader_big_endian(in, 4));
    if (!is_transactional || !decoder->is_in_transaction || decoder->is_resent)
        return 0;
    if (strcmp(prefix, MARK_PREFIX) == 0)
        log_set_trail(decoder->tracker->output.log, content);
    if (strcmp(prefix, decoder->tracker->setup->name) != 0 ||
        !trigger_read_note(decoder->trigger_key, content, &note))
        return 0;

    struct sighting sighting = {note.oid, note.shape, note.had_rows ? ROWS_SOME : ROWS_NONE,
                                note.is_subject, note.sql};
    int result = tracker_take(decoder->tracker, &sighting, error);
    g_strfreev(note.fields);
    return result;
}

int decoder_take(struct decoder *decoder, struct slice message, struct error *error)
{
    struct reader in = reader_of(message);

    bytes_reset(&decoder->before, USUAL_ROW);
    bytes_reset(&decoder->after, USUAL_ROW);
    switch (reader_byte(&in)) {
    case 'B':
        return take_begin(decoder, &in, error);
    case 'C':
        return take_commit(decoder, &in, error);
    case 'I':
        return take_change(decoder, OP_INSERT, &in, error);
    case 'U':
        return take_change(decoder, OP_UPDATE, &in, error);
    case 'D':
        return take_change(decoder, OP_DELETE, &in, error);
    case 'T':
        return take_truncate(decoder, &in, error);
    case 'M':
        return take_message(decoder, &in, error);
    case 'R':
        take_relation(decoder, &in);
        return in.overrun ? fail_as_malformed(error) : 0;
    case 'O': /* an origin's name */
    case 'Y': /* a type's name */
        return 0;
    default:
        return fail_as_malformed(error);
    }
}
