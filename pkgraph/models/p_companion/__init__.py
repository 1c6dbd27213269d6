"""P-Companion, a model of complementary product types and of the products within them."""
