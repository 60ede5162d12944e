INSERT INTO ticket SELECT g % 3 FROM generate_series(1, 100) g;
