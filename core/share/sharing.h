/* What the loop knows of a channel that has a store. */
#pragma once

#include "core/share/board.h"
#include "core/tree/supervisor.h"

#define SHARING_KEYS                                                                               \
    {.name = "store"},                                                                             \
    {                                                                                              \
        "takeover", CONFIG_DURATION, .fallback = "10s"                                             \
    }

struct capture;
struct capture_report;

struct sharing {
    uint64_t id; /* of the shared log; 0 while the channel has none */
    bool is_released;
    struct board *board;
    uint64_t takeover;
    char mount[17]; /* tells this mount's notes from others */

    uint64_t asked_ticket;
    uint64_t synced_ticket;
    struct error trouble; /* that came with it */
};

struct sharing *sharing_of(const struct object *channel);
/* Whether its log is, or has been, in a store. The channel may be NULL or broken. */
bool sharing_is_on(const struct object *channel);
/* NULL unless it is there now. */
struct board *sharing_board(const struct object *channel);

/* The channel's own calls. */
int sharing_open(struct object *channel, struct error *error);
void sharing_free(struct sharing *sharing);
int sharing_check_config(const struct config *config, struct error *error);
int sharing_check_store(const struct config *connection, struct error *error);
void sharing_tick(struct object *channel);
void sharing_status(struct object *channel, GString *out);

/* Gives the capture a member if the plan has a store. */
int sharing_equip(struct object *channel, const struct plan *plan, struct capture *capture,
                  struct error *error);
/* Before the loop acts on a report. */
void sharing_take_report(struct object *channel, struct capture *capture,
                         const struct capture_report *report);

/* Whether sharing_sync is in charge of the channel's `sync`. */
bool sharing_takes_sync(const struct object *channel);
void sharing_sync(struct object *channel, struct request *request);

struct member *sharing_new_member(const struct object *channel, const struct plan *plan);
/* Notes durably that this copy has no more to do with the store. */
int sharing_give_up(struct object *channel, struct error *error);
