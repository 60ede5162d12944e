-- Takes a lock in the C function hold_LOCK, and releases it `ms` after the waiters have arrived.
-- lock: exclusive, shared, spinlock, buffer_header, checkpointer (CheckpointerComm) or xid (XidGen).
CREATE FUNCTION probe_hold(lock text, ms int, waiters int DEFAULT 1) RETURNS void
    AS :'library' LANGUAGE c STRICT;

-- Holds a spinlock of the server's, given by its distance from "lock_probe" in shared memory.
CREATE FUNCTION probe_hold_spinlock_at(bytes bigint, ms int) RETURNS void
    AS :'library' LANGUAGE c STRICT;

-- Returns once another session is in probe_hold.
CREATE FUNCTION probe_await_holder() RETURNS void AS :'library' LANGUAGE c;

-- Waits for that session's lock in the C function wait_PATH, and returns the nanoseconds it took.
-- path: exclusive, shared, acquire_or_wait, for_var, spinlock or buffer_header.
CREATE FUNCTION probe_wait(path text) RETURNS bigint AS :'library' LANGUAGE c STRICT PARALLEL SAFE;

CREATE FUNCTION probe_pid() RETURNS int AS :'library' LANGUAGE c PARALLEL SAFE;

-- Adds one to a counter in each of many short holds. kind: lwlock or spinlock.
CREATE FUNCTION probe_count(kind text, holds int) RETURNS void
    AS :'library' LANGUAGE c STRICT PARALLEL SAFE;

CREATE FUNCTION probe_counter(kind text) RETURNS bigint AS :'library' LANGUAGE c STRICT;

-- Reads the LWLock's counter in shared mode, and raises an error if it sees a write under way.
CREATE FUNCTION probe_read(holds int) RETURNS void AS :'library' LANGUAGE c STRICT PARALLEL SAFE;

-- Takes the LWLock in shared mode that many times, and raises an error without releasing it.
CREATE FUNCTION probe_fail_holding(holds int) RETURNS void AS :'library' LANGUAGE c STRICT;

-- Takes the LWLock `held` (0 to 3) in grip_exclusive or grip_shared. Once so many sessions have come
-- this far, waits for the LWLock `wanted` in reach_for, or without one for probe_let_go.
CREATE FUNCTION probe_grip(sessions int, held int DEFAULT -1, wanted int DEFAULT -1,
                           shared bool DEFAULT false) RETURNS void AS :'library' LANGUAGE c STRICT;

CREATE FUNCTION probe_let_go() RETURNS void AS :'library' LANGUAGE c;

-- From now on, this session's calls of one of the server's functions pass its hook by.
CREATE FUNCTION probe_unhook(function text) RETURNS void AS :'library' LANGUAGE c STRICT;

-- Takes the LWLock AutoFile, until the session ends.
CREATE FUNCTION probe_keep_lock() RETURNS void AS :'library' LANGUAGE c;
