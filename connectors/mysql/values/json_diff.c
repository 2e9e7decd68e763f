/* A difference is an operation, a path, and for most a value. Only the objects and arrays that lie
 * on a path are taken apart. */
#include "connectors/mysql/values/json_diff.h"

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/json_binary.h"
#include "core/base/arena.h"
#include "core/base/json.h"
#include "core/base/reading.h"

enum operation {
    REPLACE = 0,
    INSERT = 1,
    REMOVE = 2,
};

struct node {
    struct slice key;
    struct json_part part;
    GArray *members; /* struct node, once the part has been taken apart */
    bool is_object;
};

/* One leg of a path. */
struct step {
    bool is_key;
    struct slice key;
    uint64_t index;
    bool from_end;
};

static struct node *member_at(const struct node *node, size_t place)
{
    return &g_array_index(node->members, struct node, place);
}

static void node_clear(void *node)
{
    g_clear_pointer(&((struct node *)node)->members, g_array_unref);
}

static bool take_apart(struct node *node)
{
    struct json_members members;

    if (node->members != NULL)
        return true;
    if (!json_part_open(node->part, &members))
        return false;
    node->is_object = members.is_object;
    node->members = g_array_sized_new(FALSE, TRUE, sizeof(struct node), (guint)members.count);
    g_array_set_clear_func(node->members, node_clear);
    g_array_set_size(node->members, (guint)members.count);
    for (size_t i = 0; i < members.count; i++) {
        if (!json_members_get(&members, i, &member_at(node, i)->key, &member_at(node, i)->part))
            return false;
    }
    return true;
}

/* The server escapes only quotes, backslashes and control characters. */
static unsigned take_escaped(struct reader *path)
{
    gunichar character = json_take_escape(path);

    path->overrun |= character > 0x7f;
    return character;
}

static struct slice take_key(struct reader *path, struct arena *keys)
{
    const char *start = path->at;

    if (!reader_skip(path, "\"")) {
        while (reader_has_more(path) && *path->at != '.' && *path->at != '[')
            path->at++;
        return (struct slice){start, (size_t)(path->at - start)};
    }
    g_autoptr(GString) key = g_string_new(NULL);
    while (!path->overrun && !reader_skip(path, "\""))
        bytes_put_byte(key,
                       (int)(reader_skip(path, "\\") ? take_escaped(path) : reader_byte(path)));
    return arena_copy(keys, slice_of(key));
}

/* Takes .key, ."key", [3], [last] or [last-3]. */
static struct step take_step(struct reader *path, struct arena *keys)
{
    struct step step = {.is_key = reader_skip(path, ".")};

    if (step.is_key) {
        step.key = take_key(path, keys);
        return step;
    }
    bool is_opened = reader_skip(path, "[");
    step.from_end = reader_skip(path, "last-") || reader_skip(path, "last");
    while (reader_has_more(path) && g_ascii_isdigit(*path->at) && step.index <= UINT32_MAX)
        step.index = 10 * step.index + reader_byte(path) - '0';
    if (!is_opened || !reader_skip(path, "]"))
        path->overrun = true;
    return step;
}

/* Keys are in the order of their lengths, and then of their bytes. */
static bool comes_before(struct slice a, struct slice b)
{
    return a.length != b.length ? a.length < b.length : memcmp(a.data, b.data, a.length) < 0;
}

/* Returns whether the member exists. `place` is where it is, or else where it belongs. */
static bool locate(const struct node *node, const struct step *step, guint *place)
{
    guint count = node->members->len;

    if (!step->is_key) {
        if (step->index >= count)
            *place = step->from_end ? 0 : count;
        else
            *place = (guint)(step->from_end ? count - 1 - step->index : step->index);
        return step->index < count;
    }
    *place = 0;
    for (guint end = count; *place < end;) {
        guint middle = *place + (end - *place) / 2;
        if (comes_before(member_at(node, middle)->key, step->key))
            *place = middle + 1;
        else
            end = middle;
    }
    return *place < count && slice_equal(member_at(node, *place)->key, step->key);
}

static bool apply(struct node *node, unsigned operation, struct reader *path,
                  struct json_part value, struct arena *keys)
{
    for (unsigned depth = 0; reader_has_more(path); depth++) {
        struct step step = take_step(path, keys);
        guint place = 0;
        if (path->overrun || depth == JSON_MOST_DEPTH || !take_apart(node) ||
            node->is_object != step.is_key)
            return false;

        bool exists = locate(node, &step, &place);
        bool is_last = !reader_has_more(path);
        if (is_last && operation == INSERT && !(exists && step.is_key)) {
            g_array_insert_vals(node->members, place, &(struct node){step.key, .part = value}, 1);
            return true;
        }
        if (!exists)
            return false;
        if (is_last && operation == REMOVE) {
            g_array_remove_index(node->members, place);
            return true;
        }
        node = member_at(node, place);
    }
    node_clear(node);
    node->part = value;
    return operation == REPLACE;
}

static bool apply_next(struct node *root, struct reader *differences, struct arena *keys)
{
    unsigned operation = reader_byte(differences);
    struct reader path = reader_packed_part(differences);
    struct slice value =
        reader_take(differences, operation == REMOVE ? 0 : reader_packed(differences));

    return !differences->overrun && reader_skip(&path, "$") &&
           apply(root, operation, &path, json_part_of(value), keys);
}

static bool print_node(struct json_printer *printer, const struct node *node)
{
    if (node->members == NULL)
        return json_print_part(printer, node->part);
    bytes_put_byte(printer->out, node->is_object ? '{' : '[');
    for (guint i = 0; i < node->members->len; i++) {
        if (!json_print_lead(printer, node->is_object, i, member_at(node, i)->key) ||
            !print_node(printer, member_at(node, i)))
            return false;
    }
    bytes_put_byte(printer->out, node->is_object ? '}' : ']');
    return true;
}

bool json_print_changed(GString *out, struct slice document, struct slice differences)
{
    struct json_printer printer = {out, .budget = document.length + differences.length};
    struct node root = {.part = json_part_of(document)};
    struct arena keys = {0};
    bool fits = true;

    for (struct reader in = reader_of(differences); fits && reader_has_more(&in);)
        fits = apply_next(&root, &in, &keys);
    fits = fits && print_node(&printer, &root);
    node_clear(&root);
    arena_clear(&keys);
    return fits;
}
