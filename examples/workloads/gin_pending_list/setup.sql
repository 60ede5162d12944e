-- Every insert appends to the index's pending list, under a lock on its one metapage. A short list
-- reuses its pages, so that sessions do not queue to extend the index instead.
CREATE UNLOGGED TABLE article (tags int[]);
CREATE INDEX article_tags ON article USING gin (tags) WITH (gin_pending_list_limit = 256);
