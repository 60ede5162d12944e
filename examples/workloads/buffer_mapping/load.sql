SELECT count(*) FROM archive WHERE ctid = ANY (ARRAY(SELECT format('(%s,1)', (random() * 9999)::int)::tid FROM generate_series(1, 500)));
