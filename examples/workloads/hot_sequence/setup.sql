-- One sequence without a cache, so that every value is taken under a lock on its page.
CREATE SEQUENCE order_number;
