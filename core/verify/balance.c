/* Weights that outgrow the memory are dealt out by the next bits of their keys, and each part is
 * then a balance of its own. */
#include "core/verify/balance.h"

#include "core/base/spool.h"

enum {
    MOST_IN_MEMORY = 1 << 17,
    PART_BITS = 4,
    PARTS = 1 << PART_BITS,
    KEY_BITS = 64,
};

struct balance {
    struct task *task;
    const char *directory;
    unsigned shared_bits; /* at the start of all its keys */
    GArray *weights;
    guint limit;
    struct spool *parts[PARTS]; /* all NULL until they are needed */
};

struct balance *balance_new(struct task *task, const char *directory)
{
    struct balance *balance = g_new(struct balance, 1);

    *balance = (struct balance){task, directory, .limit = MOST_IN_MEMORY,
                                .weights = g_array_new(FALSE, FALSE, sizeof(struct weight))};
    return balance;
}

void balance_free(struct balance *balance)
{
    if (balance == NULL)
        return;
    for (size_t i = 0; i < PARTS; i++)
        spool_free(balance->parts[i]);
    g_clear_pointer(&balance->weights, g_array_unref);
    g_free(balance);
}

static struct weight *weights_of(const struct balance *balance)
{
    return (struct weight *)(void *)balance->weights->data;
}

static int compare_weights(const void *one, const void *other)
{
    const struct weight *a = one;
    const struct weight *b = other;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->is_note != b->is_note)
        return a->is_note ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void sum_up(struct balance *balance)
{
    struct weight *weights = weights_of(balance);
    guint kept = 0;

    g_array_sort(balance->weights, compare_weights);
    for (guint i = 0; i < balance->weights->len;) {
        struct weight sum = weights[i];
        while (++i < balance->weights->len && compare_weights(&sum, &weights[i]) == 0)
            sum.count += weights[i].count;
        if (sum.count != 0 || sum.is_note)
            weights[kept++] = sum;
    }
    g_array_set_size(balance->weights, kept);
}

static size_t part_of(const struct balance *balance, const struct weight *weight)
{
    return weight->key << balance->shared_bits >> (KEY_BITS - PART_BITS);
}

/* The weights are sorted. */
static int deal_out(struct balance *balance, struct error *error)
{
    const struct weight *weights = weights_of(balance);
    guint end = 0;

    for (size_t part = 0; part < PARTS; part++) {
        guint start = end;
        while (end < balance->weights->len && part_of(balance, &weights[end]) == part)
            end++;
        if (balance->parts[part] == NULL)
            balance->parts[part] = spool_new(balance->directory);

        struct slice bytes = {(const char *)(weights + start), (end - start) * sizeof *weights};
        if (end > start && spool_add(balance->parts[part], 0, bytes, error) != 0)
            return -1;
    }
    g_array_set_size(balance->weights, 0);
    return 0;
}

int balance_add(struct balance *balance, struct weight weight, struct error *error)
{
    g_array_append_val(balance->weights, weight);
    if (balance->weights->len < balance->limit)
        return 0;
    sum_up(balance);
    if (balance->weights->len < balance->limit / 2)
        return 0;
    if (balance->shared_bits < KEY_BITS)
        return deal_out(balance, error);
    balance->limit *= 2; /* they all have one key */
    return 0;
}

static int pass_on(const struct balance *balance, balance_taker *take, void *data,
                   struct error *error)
{
    const struct weight *weights = weights_of(balance);

    for (guint start = 0, end = 0; start < balance->weights->len; start = end) {
        while (end < balance->weights->len && weights[end].key == weights[start].key)
            end++;
        if (take(data, weights + start, end - start, error) != 0)
            return -1;
    }
    return 0;
}

static int add_spooled(struct balance *balance, struct spool *spool, struct error *error)
{
    struct slice record;
    uint8_t tag;
    int more;

    while ((more = spool_next(spool, &tag, &record, error)) > 0) {
        if (balance->task != NULL && task_check(balance->task, error) != 0)
            return -1;
        for (size_t done = 0; done < record.length; done += sizeof(struct weight)) {
            struct weight weight;
            memcpy(&weight, record.data + done, sizeof weight);
            if (balance_add(balance, weight, error) != 0)
                return -1;
        }
    }
    return more;
}

int balance_settle(struct balance *balance, balance_taker *take, void *data, struct error *error)
{
    sum_up(balance);
    if (balance->parts[0] == NULL)
        return pass_on(balance, take, data, error);

    int result = deal_out(balance, error);
    g_clear_pointer(&balance->weights, g_array_unref);
    for (size_t i = 0; result == 0 && i < PARTS; i++) {
        struct balance *part = balance_new(balance->task, balance->directory);
        part->shared_bits = balance->shared_bits + PART_BITS;
        result = add_spooled(part, balance->parts[i], error);
        g_clear_pointer(&balance->parts[i], spool_free);
        if (result == 0)
            result = balance_settle(part, take, data, error);
        balance_free(part);
    }
    return result;
}
