"""Values that WooCommerce's specification, reader and upload format share."""

ID_PREFIX = "id:"  # marks a product reference as an ID; a reference without it is a SKU
