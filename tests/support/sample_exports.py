"""Small, unedited exports of each platform."""

import pandas as pd

from tests.support.platforms import SHOPIFY_COMPLEMENTS_COLUMN, build_ga4_event

SHOPIFY_LEGACY_HEADER = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Published,Option1 Name,Option1 Value,Option2 Name,"
    "Option2 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,"
    f"Variant Barcode,Image Src,Gift Card,Status,{SHOPIFY_COMPLEMENTS_COLUMN}\n"
)
SHOPIFY_CURRENT_HEADER = (
    "URL handle,Title,Description,Vendor,Product category,Type,Published on online store,Option1 name,Option1 value,"
    "Option2 name,Option2 value,SKU,Inventory tracker,Inventory quantity,Continue selling when out of stock,Price,"
    f"Barcode,Product image URL,Gift card,Status,{SHOPIFY_COMPLEMENTS_COLUMN}\n"
)
SHOPIFY_PRODUCT_ROWS = """\
tee,Tee - Classic,<p>Soft</p>,Acme,Apparel > Tops,Shirts,TRUE,Size,M,Color,Red,'007,shopify,(2),deny,20,3.6E+11,a.jpg,FALSE,Active,belt; lost
tee,,,,,,,,L,,Red,,shopify,4,DENY,25,,,,,
tee,,,,,,,,,,,,,,,,,b.jpg,,,
belt,Belt,,Acme,,Belts,TRUE,Title,Default Title,,,SHARED,,0,deny,15,,,FALSE,active,
cap,Cap,,Acme,Uncategorized,Hats,TRUE,Title,Default Title,,,SHARED,shopify,0,deny,9,,,FALSE,active,
sock,Sock,,Acme,,,TRUE,Title,Default Title,,,S1,shopify,0,CONTINUE,5,,,FALSE,active,
soon,Soon,,Acme,,,TRUE,Title,Default Title,,,,,,deny,5,,,FALSE,draft,
gift,Treat someone,,Acme,,,TRUE,Title,Default Title,,,,,,deny,50,,,TRUE,active,
"""  # noqa: E501

WOOCOMMERCE_EXPORT = """\ufeff\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Stock,Sale price,Date sale price ends,Regular price,\
Categories,Parent,Grouped products,Upsells,Cross-sells,Attribute 1 name,Attribute 1 value(s)
12,variation,,Hoodie - M,1,visible,0,0,,,45,,id:10,,,,Size,M
10,variable,HOOD,Hoodie,1,visible,1,,,,,"Clothing, Clothing > Hats\\, scarves",,,,"11, id:15",Size,"M, L"
11,"simple, virtual",10,'=Album,1,visible,backorder,'-3,2,31.01.2001,3,Uncategorized,,,HOOD,,,
13,variation,H-L,Hoodie - L,1,visible,1,7,40,,45,,HOOD,,,,Size,L
14,grouped,SET,Set,1,hidden,1,,,,,Clothing,,"HOOD, 10",,,,
15.0,simple,11,Cap,'-1,visible,1,,,,9,,,,,,,
"""

MAGENTO_EXPORT = """\
sku,store_view_code,product_type,categories,name,product_online,visibility,price,qty,is_in_stock,additional_attributes,\
configurable_variations,related_skus,related_position,upsell_skus
T 1-S,,simple,,Top-S,1,Not Visible Individually,30,0,0,"size=S,cost=11",,,,
T 1-M,,simple,,Top-M,1,Not Visible Individually,32,6,1,size=M,,,,
T 1,,configurable,"Default Category/Collections/Eco,Default Category/Men/Tops\\/Tees,Default Category",Top,1,\
"Catalog, Search",30,0,1,"manufacturer=Acme, Inc.,x=1","sku=T 1-S,size=S|sku=T 1-M,size=M","B,A","2,1",
T 1,de,configurable,,Oberteil,,,,,,,,,,
A,,simple,"Default Category/Pots, Pans/Lids",Lid,1,"Catalog, Search",5,3,1,,,,,B
B,,simple,,Off,2,"Catalog, Search",5,3,1,,,,,
"""

MERCHANT_ITEMS = [
    {
        "id": "J-8",
        "item_group_id": "J",
        "title": "Jeans",
        "price": "29.50 USD",
        "availability": "out of stock",
        "size": "8",
    },
    {"id": "J", "item_group_id": "J", "title": "Jeans", "price": "29.50 USD", "availability": "in_stock", "size": "10"},
    {
        "id": "TV",
        "title": "TV & stand",
        "price": "1,159.00 USD",
        "availability": "in stock",
        "google_product_category": "404",
    },
]

GA4_TENT_ITEM = ("9001", "Tent")
GA4_PEGS_ITEM = ("9002", "Pegs")
GA4_EVENTS = [
    build_ga4_event("page_view", "u1", 0),
    build_ga4_event("view_search_results", "u1", 1, search_term="Shelter"),
    build_ga4_event("view_item", "u1", 2, page_title="Tent"),
    build_ga4_event("view_search_results", "u1", 3, search_term="12 Quince Lane, Quimbyville"),
    build_ga4_event("view_item", "u1", 4, [("P", "Pegs")]),
    build_ga4_event("view_item", "u1", 5, [("M", "Mat"), ("T", "Tent")]),
    build_ga4_event("search", "u2", 6, search_term="<obfuscated>"),
    build_ga4_event("view_item", "u2", 7, [("M", "Mat")]),  # another user with the same ga_session_id
    build_ga4_event("search", "u2", 8, search_term="kayak"),
    *(
        build_ga4_event("purchase", "u1", 10 + repetition, [GA4_TENT_ITEM, GA4_PEGS_ITEM], "1001")
        for repetition in range(3)
    ),
    build_ga4_event("search", "u7", 9, search_term="Kayak"),
    build_ga4_event("search", "u8", 9, search_term="shelter"),
    build_ga4_event("view_item", "u8", 10, [GA4_TENT_ITEM]),
    build_ga4_event("search", "u9", 9, search_term="typed by one shopper"),
    build_ga4_event("purchase", "u3", 20, [GA4_TENT_ITEM], "(not set)"),
    build_ga4_event("purchase", "u4", 21, [("M", "Mat")], "(not set)"),
    build_ga4_event("purchase", "u5", 22, [GA4_PEGS_ITEM, ("M", "Mat")], transaction_id=77),
    build_ga4_event("purchase", "u6", 23, [GA4_TENT_ITEM, ("M", "Mat")], "1002"),
    build_ga4_event("refund", "u6", 99, transaction="1002"),
]


def build_merchant_feed(file_format):
    """Return `MERCHANT_ITEMS` as a feed in the format "tsv", "rss" or "atom"."""
    if file_format == "tsv":
        frame = pd.DataFrame(MERCHANT_ITEMS).assign(**{"shipping(country:price)": "US:9 USD"})
        return frame.to_csv(sep="\t", index=False)
    item_tag, root_tag = ("item", "rss") if file_format == "rss" else ("entry", "feed")
    default_namespace = "" if file_format == "rss" else ' xmlns="http://www.w3.org/2005/Atom"'
    ignored_elements = "<g:shipping><g:price>9 USD</g:price></g:shipping><id>tag:ignored</id>"
    entries = []
    for item in MERCHANT_ITEMS:
        elements = "".join(f"<g:{name}><![CDATA[{value}]]></g:{name}>" for name, value in item.items())
        entries.append(f"<{item_tag}>{ignored_elements}{elements.replace('g:title', 'title')}</{item_tag}>")
    body = "\n".join(entries)
    namespaces = f'{default_namespace} xmlns:g="http://base.google.com/ns/1.0"'
    return f"<{root_tag}{namespaces}><title>Shop</title>{body}</{root_tag}>"
