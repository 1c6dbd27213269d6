-- The lines of all orders and view sessions, for plain counts.
-- inputs: baskets, bulk_orders
CREATE VIEW all_baskets AS
FROM baskets UNION ALL FROM bulk_orders;
