"""What is known of products without any orders: their types, attributes, families and text vectors."""
