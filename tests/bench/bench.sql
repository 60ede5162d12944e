CREATE FUNCTION bench_pair_ns(pairs int) RETURNS float8 AS :'library' LANGUAGE c STRICT;
CREATE FUNCTION bench_wait_ns(extra_frames int) RETURNS float8 AS :'library' LANGUAGE c STRICT;
CREATE FUNCTION bench_first_wait_ns(extra_frames int) RETURNS float8 AS :'library' LANGUAGE c STRICT;
CREATE FUNCTION bench_wait_at_rate(per_second float8, seconds float8) RETURNS bigint
    AS :'library' LANGUAGE c STRICT;
