-- An unpruned query locks 100 partitions and their indexes: more than the 64 fast-path slots that
-- PostgreSQL 18 has by default, and than the 16 of older versions.
CREATE TABLE parcel (depot int, sender int, receiver int) PARTITION BY LIST (depot);
SELECT format('CREATE TABLE parcel_%s PARTITION OF parcel FOR VALUES IN (%s)', d, d) FROM generate_series(1, 100) d \gexec
CREATE INDEX ON parcel (sender);
ANALYZE parcel;
