UPDATE customers SET profile = '{"city": "Porto"}' WHERE id = 1;
DELETE FROM customers WHERE id = 2;
DELETE FROM orders WHERE customer = 2;
ALTER TABLE customers RENAME name TO full_name;
ALTER TABLE customers ADD tier text DEFAULT 'basic';
INSERT INTO customers VALUES (4, 'Dara', NULL, 'gold');
