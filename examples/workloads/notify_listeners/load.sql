LISTEN jobs;
SELECT count(pg_notify('others', g || repeat('x', 1000))) FROM generate_series(1, 100) g;
