MATCH (p:Product {id: $id})
RETURN p.retired AS retired, p.service AS service, p.orders AS orders
