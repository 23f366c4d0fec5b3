-- liftplan's rule-only plan: an offer for each row of the customer table.
-- Columns are named as in the spec. They may be typed or hold text, with a point as the decimal
-- mark, no thousands marks or currency signs, and dates as DATE or as YYYY-MM-DD.
SELECT
    "customer_id",
    CASE
        WHEN "last_order (date)" < '2026-07-08'
         AND ("email_open_rate (number)" IS NULL OR "email_open_rate (number)" > 0.27)
            THEN 'ten_off'
        ELSE 'none'
    END AS offer_to_send
FROM (
    SELECT
        c."customer_id",
        CASE WHEN LOWER(REPLACE(COALESCE(CAST(c."last_order" AS VARCHAR), ''), ' ', ''))
            NOT IN ('', '#n/a', '<na>', '\n', 'n/a', 'na', 'nan', 'nat', 'none', 'null')
            THEN SUBSTR(TRIM(CAST(c."last_order" AS VARCHAR)), 1, 10) END AS "last_order (date)",
        CASE WHEN LOWER(REPLACE(COALESCE(CAST(c."email_open_rate" AS VARCHAR), ''), ' ', ''))
            NOT IN ('', '#n/a', '<na>', '\n', 'n/a', 'na', 'nan', 'nat', 'none', 'null')
            THEN CAST(c."email_open_rate" AS DOUBLE PRECISION) END AS "email_open_rate (number)"
    FROM "customers" AS c
) AS cleaned;
