-- Defines parse_events, which flattens the nested columns of `raw_events` to one row per event.
CREATE MACRO null_if_unset(text) AS
    if(trim(text) IN ('', '(not set)', '<Other>', '<obfuscated>'), NULL, text);

CREATE MACRO get_parameter(parameters, name) AS
    null_if_unset([coalesce(x.value.string_value, x.value.int_value) FOR x IN parameters IF x.key = name][1]);

CREATE MACRO parse_events(handle_pattern) AS TABLE
SELECT
    line,
    event_name AS name,
    event_timestamp,
    try_cast(event_timestamp AS BIGINT) AS time,
    items,
    null_if_unset(user_pseudo_id) AS visitor,
    null_if_unset(user_id) AS user,
    left(sha256(visitor || ' ' || split_part(get_parameter(event_params, 'ga_session_id'), '.', 1)), 24) AS visit_id,
    coalesce(null_if_unset(ecommerce.transaction_id), get_parameter(event_params, 'transaction_id')) AS order_id,
    -- The two locations of a transaction id may hold different strings, so they never identify the same session.
    'order ' || if(null_if_unset(ecommerce.transaction_id) IS NULL, 'parameter ', '') || order_id AS purchase_id,
    name IN ('view_search_results', 'search') AS is_search,
    get_parameter(event_params, 'search_term') AS search_term,
    get_parameter(event_params, 'coupon') AS coupon,
    if(name = 'view_item', get_parameter(event_params, 'page_title'), NULL) AS title,
    if(name = 'view_item', regexp_extract(get_parameter(event_params, 'page_location'), handle_pattern, 1), NULL)
        AS encoded_handle,
    coalesce(try(url_decode(encoded_handle)), encoded_handle) AS handle
FROM raw_events;
