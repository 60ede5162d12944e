-- Every session takes the same advisory lock in shared mode, which has no fast path.
CREATE FUNCTION check_in(n int) RETURNS bigint LANGUAGE sql AS $$ SELECT count(pg_advisory_unlock_shared(42)) FROM generate_series(1, n) WHERE pg_try_advisory_lock_shared(42) $$;
