/*
 * Everything that works around the behaviour of libbabeltrace2. Each case was seen in the version
 * given, and has not been tried in later ones.
 *
 *   the library                                      version  what we do
 *   aborts, faults or writes to stderr on damage     2.0.4    run it in a child process
 *   loops for ever on damage                         2.0.4    limit its CPU time between events
 *   allocates whatever a damaged length claims       2.0.4    limit its memory
 *   fails without memory just as it does on damage   2.0.4    test whether memory is short
 *   reads an empty string as the string before it    2.0.4    test the length first
 *   calls an unreadable file damaged                 2.0.4    check the files first
 *   waits for ever on a named pipe                   2.0.4    the same
 *   never returns from a cut metadata packet         2.0.4    check the metadata first
 *   calls CTF 2 damaged, as it cannot read it        2.0      the same
 *   refuses a whole trace if one packet is cut       2.0.4    give it a repaired copy
 */
#pragma once

#include "analyzer/read/events.h"
#include "common/process.h"

/* The child process. It also lets decoding, which is most of the work, have a CPU to itself. */
struct decoder_process {
    struct child child;
    FILE *pipe;
    char *buffer;
    struct event_storage storage;
};

/* Runs in the child, and sends events down the pipe. */
typedef bool decode_function(const void *source, FILE *pipe, GError **error);

/* The code of its error if a plugin did not load, which a lack of memory can cause. */
#define FAILURE_NO_PLUGIN 2

bool decoder_start(struct decoder_process *process, decode_function *decode, const void *source,
                   GError **error);

/* The event is valid until the next call. EVENT_END is the last. */
bool decoder_next(struct decoder_process *process, struct event *event, GError **error);

/* Kills the child, and leaves the struct all zeros. Does nothing if it is so already. */
void decoder_stop(struct decoder_process *process);

/* The child must call this for each batch of events, or it is killed as being in a loop. */
void decoder_note_progress(void);

struct bt_field;
const char *string_field_value(const struct bt_field *field);

/* Fails unless it is safe to give this directory of CTF files to the library. */
bool ctf_files_check(const char *directory, GError **error);

/*
 * If a file of events is cut short, *copy becomes a temporary directory that the library will read
 * up to the cut. Otherwise it is NULL.
 */
bool repaired_copy_make(const char *directory, char **copy, GError **error);

/* Removes the copy and frees its name. */
void repaired_copy_remove(char *copy);
