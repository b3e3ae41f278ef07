// A function that a new release of DuckDB adds is disabled until it is listed here. Macros and
// views need no list, since the functions that they call are checked. Aggregates and window
// functions need none, since they see only rows.

#include "api/sandbox/allowed_functions.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <iomanip>
#include <sstream>

#include "base/error.h"

namespace tarn::api {
namespace {

// Table functions that make rows from their arguments. A query that such a function runs is checked
// like any other.
constexpr const char* kGenerators = R"(
  generate_series icu_calendar_names json_each json_tree pg_timezone_names query query_table range
  repeat repeat_row summary unnest)";

// Table functions that reach files only through DuckDB's list of allowed folders.
constexpr const char* kReaders = R"(
  glob parquet_bloom_probe parquet_file_metadata parquet_full_metadata parquet_kv_metadata
  parquet_metadata parquet_scan parquet_schema read_blob read_csv read_csv_auto read_json
  read_json_auto read_json_objects read_json_objects_auto read_ndjson read_ndjson_auto
  read_ndjson_objects read_parquet read_single_csv_file read_single_json_file
  read_single_parquet_file read_text sniff_csv)";

// Table functions that describe the catalogs and the caller's own session. information_schema is
// built on them.
constexpr const char* kDescriptions = R"(
  duckdb_columns duckdb_constraints duckdb_databases duckdb_dependencies duckdb_functions
  duckdb_indexes duckdb_keywords duckdb_prepared_statements duckdb_schemas duckdb_sequences
  duckdb_settings duckdb_tables duckdb_triggers duckdb_types duckdb_variables duckdb_views
  pragma_collations pragma_show pragma_table_info pragma_version)";

// Scalar functions that read or change only the caller's own session.
constexpr const char* kSessionScalars = R"(
  current_database current_query current_schema current_schemas current_setting currval
  getvariable in_search_path nextval setseed setval sleep_ms txid_current)";

// Scalar functions that depend only on their arguments, the time zone, the clock or randomness.
constexpr const char* kPlainScalars = R"(
  != !__postfix !~~ !~~* % & && * ** + - ->> / // < <-> << <= <=> <@ = > >= >> @ @> ^ ^@ | || ~ ~~
  ~~* ~~~
  "IS DISTINCT FROM" "IS NOT DISTINCT FROM"
  __between __cast abs acos acosh add age aggregate alias apply array_aggr array_aggregate
  array_apply array_cat array_concat array_contains array_cosine_distance array_cosine_similarity
  array_cross_product array_distance array_distinct array_dot_product array_extract array_filter
  array_grade_up array_has array_has_all array_has_any array_indexof array_inner_product
  array_intersect array_length array_negative_dot_product array_negative_inner_product
  array_position array_reduce array_resize array_reverse_sort array_select array_slice array_sort
  array_to_json array_transform array_unique array_value array_where array_zip ascii asin asinh
  atan atan2 atanh bar base64 bin binom bit_count bit_length bit_position bitstring
  bitstring_byte_comparable can_cast_implicitly cardinality cast_to_type cbrt ceil ceiling century
  char_length character_length chr combine concat concat_ws constant_or_null contains cos cosh cot
  create_sort_key current_date current_localtime current_localtimestamp damerau_levenshtein
  date_diff date_part date_sub date_trunc datediff datepart datesub datetrunc day dayname
  dayofmonth dayofweek dayofyear decade decimal_division decode degrees divide duckdb_format_sql
  editdist3 element_at encode ends_with enum_code enum_first enum_last enum_range
  enum_range_boundary epoch epoch_ms epoch_ns epoch_us equi_width_bins era error even exp
  factorial filter finalize flatten floor format formatReadableDecimalSize formatReadableSize
  format_bytes from_base64 from_binary from_hex from_json from_json_strict gamma gcd
  gen_random_uuid generate_series get_bit get_current_time get_current_timestamp get_type grade_up
  greatest greatest_common_divisor hamming hash hex hive_partition_component hour icu_sort_key
  ilike_escape instr invoke is_histogram_other_bin isfinite isinf isnan isodow isoyear jaccard
  jaro_similarity jaro_winkler_similarity json_array json_array_length json_contains
  json_deep_merge json_deserialize_sql json_exists json_extract json_extract_path
  json_extract_path_text json_extract_string json_insert json_keys json_merge_patch
  json_merge_patch_diff json_normalize json_object json_pretty json_quote json_remove json_replace
  json_serialize_sql json_set json_strip_nulls json_structure json_transform json_transform_strict
  json_type json_valid json_value julian last_day lcase lcm least least_common_multiple left
  left_grapheme len length length_grapheme levenshtein lgamma like_escape list_aggr list_aggregate
  list_apply list_cat list_concat list_contains list_cosine_distance list_cosine_similarity
  list_distance list_distinct list_dot_product list_element list_extract list_filter list_grade_up
  list_has list_has_all list_has_any list_indexof list_inner_product list_intersect
  list_negative_dot_product list_negative_inner_product list_pack list_position list_reduce
  list_resize list_reverse_sort list_select list_slice list_sort list_transform list_unique
  list_value list_where list_zip ln log log10 log2 lower lpad ltrim make_date make_time
  make_timestamp make_timestamp_ms make_timestamp_ns make_timestamptz make_type map map_concat
  map_contains map_entries map_extract map_extract_value map_from_entries map_keys map_values md5
  md5_number microsecond millennium millisecond minute mismatches mod month monthname multiply
  nanosecond nextafter nfc_normalize normalized_interval not_ilike_escape not_like_escape now
  octet_length ord overlay parse_dirname parse_dirpath parse_filename parse_formatted_bytes
  parse_path path_join pi position pow power prefix printf quarter radians random range reduce
  regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches regexp_replace
  regexp_split_to_array remap_struct repeat replace replace_type reverse right right_grapheme
  round round_even roundbankers row row_to_json rpad rtrim second set_bit sha1 sha256 sign signbit
  sin sinh split sqrt st_asbinary st_asgeojson st_astext st_aswkb st_aswkt st_crs
  st_geomfromgeojson st_geomfromwkb st_intersects_extent st_setcrs starts_with stats str_split
  str_split_regex strftime string_split string_split_regex string_to_array strip_accents strlen
  strpos strptime struct_concat struct_contains struct_extract struct_extract_at struct_has
  struct_indexof struct_insert struct_keys struct_pack struct_position struct_update struct_values
  substr substring substring_grapheme subtract suffix switch tan tanh time_bucket
  timetz_byte_comparable timezone timezone_hour timezone_minute to_aggregate_state to_base
  to_base64 to_binary to_centuries to_days to_decades to_hex to_hours to_json to_microseconds
  to_millennia to_milliseconds to_minutes to_months to_quarters to_seconds to_timestamp to_weeks
  to_years today transaction_timestamp translate trim trunc try_strptime typeof ucase unbin unhex
  unicode union_extract union_tag union_value unpivot_list upper url_decode url_encode uuid
  uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7 variant_array_length
  variant_bytes_to_variant variant_comparator variant_contains variant_exists variant_extract
  variant_extract_string variant_keys variant_normalize variant_to_parquet_variant variant_type
  variant_typeof vector_type version vertex_extract week weekday weekofyear xor year yearweek)";

// The prefixes of safe scalar functions that come in families: a function for each collation, and
// the planner's internal functions for each type.
constexpr std::array kScalarFamilies = {"collate_", "icu_collate_", "__internal_"};

std::set<std::string> NamesIn(std::initializer_list<const char*> lists) {
  std::set<std::string> names;
  for (const char* list : lists) {
    std::istringstream words(list);
    for (std::string name; words >> std::quoted(name);) names.insert(name);
  }
  return names;
}

[[noreturn]] void Refuse(const Identifier& function) {
  Fail(sqlstate::kPermission, "A server's clients may not call {}", function.GetIdentifierName());
}

void DisableTableFunction(dd::TableFunction& function) {
  function.bind_operator = nullptr;
  function.bind_replace = [](ClientContext&, dd::TableFunctionBindInput& input) -> TableRefPtr {
    // Only Tarn's own code can make a call that has bind_info, as it does to import an Arrow
    // stream.
    if (input.ref.bind_info) return nullptr;
    Refuse(input.table_function.GetName());
  };
}

void DisableScalarFunction(dd::ScalarFunction& function) {
  function.SetBindExpressionCallback(nullptr);
  function.SetBindCallback(
      [](dd::BindScalarFunctionInput& input) -> dd::unique_ptr<dd::FunctionData> {
        Refuse(input.GetBoundFunction().GetName());
      });
}

}  // namespace

void DisableUnlistedFunctions(dd::DatabaseInstance& db) {
  dd::SchemaCatalogEntry& schema = dd::Catalog::GetSystemCatalog(db).GetSchema(
      dd::CatalogTransaction::GetSystemTransaction(db), Identifier::DefaultSchema());

  const std::set<std::string> tables = NamesIn({kGenerators, kReaders, kDescriptions});
  schema.Scan(dd::CatalogType::TABLE_FUNCTION_ENTRY, [&](dd::CatalogEntry& entry) {
    if (entry.type == dd::CatalogType::TABLE_FUNCTION_ENTRY &&
        !tables.contains(entry.name.GetIdentifierName())) {
      entry.Cast<dd::TableFunctionCatalogEntry>().functions.ApplyToFunctions(DisableTableFunction);
    }
  });

  const std::set<std::string> scalars = NamesIn({kSessionScalars, kPlainScalars});
  schema.Scan(dd::CatalogType::SCALAR_FUNCTION_ENTRY, [&](dd::CatalogEntry& entry) {
    const std::string& name = entry.name.GetIdentifierName();
    const auto is_its_family = [&](const char* prefix) { return name.starts_with(prefix); };
    if (entry.type == dd::CatalogType::SCALAR_FUNCTION_ENTRY && !scalars.contains(name) &&
        std::ranges::none_of(kScalarFamilies, is_its_family)) {
      entry.Cast<dd::ScalarFunctionCatalogEntry>().functions.ApplyToFunctions(
          DisableScalarFunction);
    }
  });
}

}  // namespace tarn::api
