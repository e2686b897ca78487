package io.deadlinebudget.jdbc;

import java.util.Set;

/** The words, in lower case, from which {@link SqlText} tells what a statement does. */
final class SqlWords {
  static final Set<String> QUERY_STARTS = words("select with values table show");

  /** Words that make a write of a query, as in {@code WITH gone AS (DELETE ...) SELECT ...}. */
  static final Set<String> WRITES =
      words(
          """
          insert update delete merge into nextval
          pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared
          """);

  /**
   * Keywords, types and built-in functions that can stand before a parenthesis and change nothing.
   * A name that is missing here loses no rows: its query is only cut with more care.
   */
  static final Set<String> HARMLESS_CALLS =
      words(
          """
          against all and any array as between by case distinct else except exists filter from group
          having in index intersect join lateral like limit match materialized not offset on or over
          partition row select some then union using values when where

          binary char decimal numeric timestamp varchar

          array_agg avg bool_and bool_or count dense_rank first_value group_concat json_agg
          jsonb_agg lag last_value lead max min rank row_number string_agg sum

          cast coalesce convert greatest if ifnull isnull least nullif nvl
          abs ceil ceiling floor mod power rand random round sqrt trunc
          char_length concat concat_ws hex left length lower lpad ltrim md5 position repeat replace
          right rpad rtrim sha1 sha2 space substr substring trim upper uuid
          date date_add date_format date_sub date_trunc datediff day extract from_unixtime month now
          to_char to_date to_timestamp unix_timestamp year
          json_build_object json_extract json_object json_unquote json_value jsonb_build_object
          row_to_json to_json to_jsonb
          benchmark generate_series pg_sleep sleep system_range unnest
          """);

  private SqlWords() {}

  private static Set<String> words(String text) {
    return Set.of(text.strip().split("\\s+"));
  }
}
