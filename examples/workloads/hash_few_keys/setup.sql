-- Equal keys share a bucket, and every insert walks that bucket's chain of pages to its end.
CREATE UNLOGGED TABLE ticket (tenant int);
CREATE INDEX ticket_tenant ON ticket USING hash (tenant);
