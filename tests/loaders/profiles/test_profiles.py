"""The declarative profiles of further platforms."""

import pytest

from pkgraph.loaders.plain import TABLE_SCHEMAS
from pkgraph.loaders.profiles import find_profile, load_profiles
from pkgraph.loaders.recognition.header_vocabulary import load_roles
from pkgraph.loaders.registry import PLATFORMS

pytestmark = pytest.mark.quick

# Each catalog has a tee that is available, and a cap that is not.
CATALOGS = {
    "wix": "handleId,fieldType,name,collection,sku,price,visible,inventory\n"
    "p1,Product,Tee,Tops;New,,9,true,0\np1,Variant,,,T-S,,true,3\np2,Product,Cap,Hats,C,5,false,InStock\n",
    "bigcommerce": "Item Type,Product ID,Product Name,Product Code/SKU,Price,Sale Price,Allow Purchases?,"
    "Track Inventory,"
    "Current Stock Level\nProduct,1,Tee,T,9,0.00,Y,none,0\n  SKU,2,[S]Size=S,T-S,,,,,0\n  Rule,1,,,,,,,\n"
    "Product,2,Cap,C,5,0.00,N,none,0\n",
    "prestashop": "Product ID;Name;Reference;Price (tax excl.);Price (tax incl.);Quantity;Status\n"
    "1;Tee;T;7.5;9;4;1\n2;Cap;C;4.2;5;4;0\n",
    "shopware": "id;parent_id;product_number;active;stock;name;price_net;price_gross\n"
    "a;;T;1;0;Tee;7.5;9\nb;a;T.1;;2;;;\nc;;C;0;4;Cap;4.2;5\n",
    "square": "Token,Item Name,Variation Name,SKU,Price,Current Quantity North,Current Quantity South\n"
    "X1,Tee,Small,,9,0,2\nX2,Tee,Large,,12,0,0\nX3,Cap,Regular,,5,0,0\n",
    "etsy": 'TITLE,PRICE,CURRENCY_CODE,QUANTITY,VARIATION 1 NAME,SKU\nTee,9,USD,3,Size,"T-S,T-M"\nCap,5,USD,0,,\n',
    "squarespace": "Product ID [Non Editable],Variant ID [Non Editable],Title,Price,Sale Price,On Sale,Stock,Visible\n"
    "p1,v1,Tee,12,1,No,0,Yes\n,v2,,12,9,Yes,Unlimited,\np2,v3,Cap,5,0,No,4,No\n",
    "lightspeed": "id,handle,sku,name,supply_price,retail_price,active,"
    "track_inventory,inventory_North,inventory_South\n"
    "a,tee,T-S,Tee,4,9,1,1,0,1\nb,tee,T-M,Tee,4,9,1,1,0,0\nc,cap,C,Cap,2,5,1,1,0,0\n",
    "ecwid": "type,product_internal_id,product_sku,product_name,product_price,product_is_available,"
    "product_variation_sku\n"
    "product,1,T,Tee,9,true,\nproduct_option,1,T,,,,\nproduct_variation,1,T,,,,T-S\nproduct,2,C,Cap,5,false,\n",
    "opencart": "product_id,name(en-gb),model,quantity,price,status,stock_status_id,subtract\n"
    "1,Tee,T,0,9,true,5,false\n2,Cap,C,0,5,true,5,true\n",
}
# Each file has one order of two units of A at 4.50 each and one B, and may have an order that is not a sale.
ORDERS = {
    "amazon": "amazon-order-id,purchase-date,order-status,sku,quantity,item-price\n"
    "1,2026-03-14,Shipped,A,2,9.00\n1,2026-03-14,Shipped,B,1,3.00\n2,2026-03-14,Cancelled,C,0,\n",
    "etsy": "Sale Date,Item Name,Quantity,Price,Transaction ID,Listing ID,Order ID,SKU\n"
    "03/01/26,Axe,2,4.50,71,5,1,A\n03/01/26,Bow,1,3.00,72,6,1,B\n",
    "square": "Date,Time,Item,Qty,Price Point Name,Net Sales,Transaction ID,Event Type\n"
    "2026-03-14,08:00:00,A,2,Regular,$9.00,t1,Payment\n2026-03-14,08:00:00,B,1,Regular,$3.00,t1,Payment\n",
    "ebay": "Sales Record Number,Order Number,Item Number,Quantity,Sold For,Sale Date\n"
    "1,12-1,,3,$12.00,Mar-14-26\n1,12-1,A,2,$4.50,Mar-14-26\n1,12-1,B,1,$3.00,Mar-14-26\n",
    "odoo": "Order Reference,Status,Order Lines/Product/Internal Reference,Order Lines/Quantity,"
    "Order Lines/Unit Price\n"
    "S1,Sales Order,A,2,4.5\n,,B,1,3\nS2,Quotation,C,1,2\n",
    "loyverse": "Receipt number,Receipt type,SKU,Item,Quantity,Net sales,Status\n"
    "1-1,Sale,A,Axe,2,9.00,Closed\n1-1,Sale,B,Bow,1,3.00,Closed\n1-2,Sale,C,Cap,1,2.00,Cancelled\n",
}


@pytest.mark.parametrize("profile", load_profiles(), ids=lambda profile: profile.platform)
def test_profile_names_known_roles_and_is_reachable(profile):
    (table,) = (table for table in TABLE_SCHEMAS if table.name == profile.table)
    assert {*profile.columns, *profile.replacements} <= {*load_roles(table.name), *table.columns}
    assert find_profile(profile.signature) is profile
    assert profile.platform not in {platform.name for platform in PLATFORMS}


@pytest.mark.parametrize("platform", CATALOGS)
def test_catalog_export_gives_titles_prices_and_availability(loads, write_file, platform):
    loads.load(write_file("products.csv", CATALOGS[platform]))
    products = zip(*(loads.get_products(column).values() for column in ("title", "price", "available")), strict=True)
    assert (loads.summary["format"][0], sorted(products)) == (platform, [("Cap", 5, False), ("Tee", 9, True)])


@pytest.mark.parametrize("platform", ORDERS)
def test_order_export_gives_baskets_and_unit_prices(loads, write_file, platform):
    loads.load(write_file("orders.csv", ORDERS[platform]))
    assert (loads.summary["format"][0], loads.get_baskets()) == (platform, ["AB"])
    assert loads.workspace.fetch_column("SELECT price FROM lines WHERE quantity = 2") == [4.5]
