-- What extensions do that PostgreSQL's own code does not.

-- Forks children that end by _exit or by exec, in turn. Each has ended before the next begins.
CREATE FUNCTION unruly_fork(children int) RETURNS void AS :'library' LANGUAGE c STRICT;

-- Starts a thread that takes naps in pg_usleep for as long as the session lasts.
CREATE FUNCTION unruly_nap_in_thread() RETURNS void AS :'library' LANGUAGE c;

-- Waits for a spinlock in a thread, for a few milliseconds.
CREATE FUNCTION unruly_spin_in_thread() RETURNS void AS :'library' LANGUAGE c;

-- Calls s_lock on a free lock and is held up inside. Returns the most times that one call took it.
CREATE FUNCTION unruly_slow_s_lock(calls int) RETURNS int AS :'library' LANGUAGE c STRICT;

-- Takes a lock of each of so many new tranches, and then, if asked to, registers it and takes it again.
CREATE FUNCTION unruly_tranches(tranches int, register bool) RETURNS void
    AS :'library' LANGUAGE c STRICT;

-- How many of so many acquisitions read the name of their tranche.
CREATE FUNCTION unruly_name_lookups(acquisitions int, has_name bool) RETURNS int
    AS :'library' LANGUAGE c STRICT;

-- Posts a semaphore after each release, as the leader of a group update does.
CREATE FUNCTION unruly_wake_after_release(times int) RETURNS void AS :'library' LANGUAGE c STRICT;

-- Takes pg_stat_statements' lock, and keeps it for so long.
CREATE FUNCTION unruly_hold_pgss(ms int) RETURNS void AS :'library' LANGUAGE c STRICT;

-- Adds a system call filter to this session that allows everything.
CREATE FUNCTION unruly_add_filter() RETURNS void AS :'library' LANGUAGE c;
