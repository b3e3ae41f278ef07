CREATE TABLE customers (id int PRIMARY KEY, name text, profile jsonb);
CREATE TABLE orders (id bigint PRIMARY KEY, customer int, total numeric(10, 2));
INSERT INTO customers VALUES (1, 'Ada', '{"city": "Lagos"}'), (2, 'Ben', NULL), (3, 'Chen', '{}');
INSERT INTO orders SELECT i, i % 3 + 1, i % 10000 / 100.0 FROM generate_series(1, 500000) i;
