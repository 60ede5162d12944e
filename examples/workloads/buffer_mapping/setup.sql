-- Random reads of a table that is many times shared_buffers: nearly every one replaces a page.
CREATE UNLOGGED TABLE archive (id int, filler text) WITH (fillfactor = 10);
INSERT INTO archive SELECT g, repeat('x', 700) FROM generate_series(1, 10000) g;
VACUUM archive;
