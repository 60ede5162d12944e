#include "tracer/record/ending.h"

#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "tracer/schema.h"
#include "tracer/server/integrity.h"

#define RESERVE_BYTES 65536

int ending_reserve(int trace_directory)
{
    int reserve = openat(trace_directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    fallocate(reserve, 0, 0, RESERVE_BYTES);
    return reserve;
}

void ending_save(int trace_directory, int reserve, const struct live *live, const char *reason)
{
    close(reserve);
    if (!reason)
        return;
    struct wait_totals totals[NAME_LIMIT];
    live_totals(live, totals);
    struct wait_totals all = wait_totals_sum(totals);
    json_auto_t *ending = json_pack("{ss}", "reason", reason);
    if (integrity_check(live, NULL))
        json_object_update_new(ending, json_pack("{sI sI}", "waits", (json_int_t)all.waits,
                                                 "wait_ns", (json_int_t)all.wait_ns));
    int file =
        openat(trace_directory, SCHEMA_ENDING_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 && json_dumpfd(ending, file, 0) != 0)
        unlinkat(trace_directory, SCHEMA_ENDING_FILE, 0);
    close(file);
}
