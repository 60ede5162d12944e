SELECT max(nextval('order_number')) FROM generate_series(1, 1000);
