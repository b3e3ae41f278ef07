#include "cdc/events/sequences.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::cdc {
namespace {

bool IsNamedStruct(const LogicalType& type) { return type.id() == LogicalTypeId::STRUCT; }

void ListPaths(const LogicalType& type, const std::string& prefix,
               std::vector<std::string>& paths) {
  if (!IsNamedStruct(type)) return;
  for (const auto& [name, child] : dd::StructType::GetChildTypes(type)) {
    const std::string path = prefix + Lower(name.GetIdentifierName());
    paths.push_back(path);
    ListPaths(child, path + ".", paths);
  }
}

LogicalType Reordered(const LogicalType& type, const std::string& prefix,
                      const std::vector<std::string>& paths) {
  if (!IsNamedStruct(type)) return type;
  auto children = dd::StructType::GetChildTypes(type);
  const auto path_of = [&](const auto& child) {
    return prefix + Lower(child.first.GetIdentifierName());
  };
  for (auto& child : children) child.second = Reordered(child.second, path_of(child) + ".", paths);
  std::ranges::stable_sort(children, {}, [&](const auto& child) {
    return std::ranges::find(paths, path_of(child)) - paths.begin();
  });
  return LogicalType::STRUCT(std::move(children));
}

bool IsLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

// Whether the text looks like a PostgreSQL log sequence number, such as 16/B374D848.
bool IsLsn(std::string_view text) {
  const size_t slash = text.find_first_not_of("0123456789ABCDEF");
  return slash > 0 && slash < text.size() && text[slash] == '/' &&
         text.find_first_not_of("0123456789ABCDEF", slash + 1) == std::string_view::npos;
}

// Whether the word is a month's name, AM or PM.
bool IsCalendarWord(std::string_view word) {
  static const RE2 kWord(
      "(?i)[ap]m|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
      "oct(ober)?|nov(ember)?|dec(ember)?");
  return word.size() > 1 && RE2::FullMatch(word, kWord);
}

// In a shape, a word that has a digit becomes as many zeros, a calendar word becomes m, and any
// other word becomes a. A time's offset is appended unchanged after a bar, since times sort as text
// only if they have the same offset.
void ShapeOf(std::string_view text, std::string& shape) {
  constexpr size_t kLongest = 200;
  text = text.substr(0, kLongest);
  shape.clear();
  const bool is_lsn = IsLsn(text);
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    bool has_digit = is_lsn;
    for (; end < text.size() && (IsDigit(text[end]) || IsLetter(text[end])); ++end)
      has_digit |= IsDigit(text[end]);
    if (end == at) {
      shape += text[end++];
    } else if (has_digit) {
      shape.append(end - at, '0');
    } else {
      shape += IsCalendarWord(text.substr(at, end - at)) ? 'm' : 'a';
    }
    at = end;
  }
  const size_t clock = shape.find("0:00");
  if (clock == std::string::npos) return;
  const size_t zone = text.find_first_not_of("0123456789:.,", text.find(':'));
  if (zone == std::string_view::npos) return;
  static const RE2 kZone(R"( ?(Z|[A-Z]{3,4}|[+-]\d\d?(:?\d\d)?))");
  if (RE2::FullMatch(text.substr(zone), kZone)) shape.append("|").append(text.substr(zone));
}

// Whether values of this shape never sort rightly as text: negative numbers, dates that do not
// start with their year, and times of a twelve-hour clock.
bool NeverSorts(const std::string& shape) {
  static const RE2 kShape(R"(^-0+(\.0+)?$|^[^0]*00?(/00?/00|-00?-0000|\.00?\.0000)|0.?.?m|m.?.?0)");
  return RE2::PartialMatch(shape, kShape);
}

// Whether values of the two shapes can sort differently from the numbers or times that they
// represent.
bool Clash(std::string_view a, std::string_view b) {
  const auto zone = [](std::string_view shape) {
    return shape.substr(std::min(shape.find('|'), shape.size()));
  };
  if (zone(a) != zone(b)) return true;
  // Spaces before a number keep the order only where they pad it to one width.
  if (a.find_first_not_of(' ') != b.find_first_not_of(' ')) return a.size() != b.size();
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a != a.begin() && *(in_a - 1) == '0' &&
         ((in_a != a.end() && *in_a == '0') || (in_b != b.end() && *in_b == '0'));
}

// Returns the expression that an error suggests in place of the text sequence `name`.
std::string CastFor(std::string_view text, const std::string& name) {
  if (text.find_first_not_of("-0123456789") == std::string_view::npos && text.rfind('-') + 1 <= 1)
    return Format("{}::{}", name, text.size() <= 18 ? "BIGINT" : "DECIMAL(38, 0)");
  if (text.find_first_not_of("-.0123456789") == std::string_view::npos &&
      text.rfind('-') + 1 <= 1 && text.find('.') == text.rfind('.'))
    return Format("{}::DECIMAL(38, 9)", name);
  if (IsLsn(text)) {
    return Format(
        "(('0x' || split_part({0}, '/', 1))::BIGINT, ('0x' || split_part({0}, '/', 2))::BIGINT)",
        name);
  }
  if (ParseTimestamp(text)) return Format("{}::TIMESTAMPTZ", name);
  std::string shape;
  ShapeOf(text, shape);
  return NeverSorts(shape) || shape.find("0:00") != std::string::npos
             ? Format("strptime({}, '<its format>')", name)
             : Format("regexp_extract_all({}, '[0-9]+')::BIGINT[]", name);
}

// Whether the expression is a cast, or a column that a subquery of `query` casts.
bool IsCast(const dd::ParsedExpression& expr, const dd::QueryNode& query) {
  if (expr.GetExpressionClass() == dd::ExpressionClass::CAST) return true;
  if (expr.GetExpressionClass() != dd::ExpressionClass::COLUMN_REF ||
      query.type != dd::QueryNodeType::SELECT_NODE)
    return false;
  const Identifier& name = expr.Cast<dd::ColumnRefExpression>().GetColumnName();
  const auto& select = query.Cast<dd::SelectNode>();
  for (const ParsedExpr& item : select.select_list) {
    if (item->GetAlias() == name && item->GetExpressionClass() == dd::ExpressionClass::CAST)
      return true;
  }
  return select.from_table && select.from_table->type == dd::TableReferenceType::SUBQUERY &&
         IsCast(expr, *select.from_table->Cast<dd::SubqueryRef>().subquery->node);
}

std::string SqlText(const dd::ParsedExpression& expr) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::COLUMN_REF)
    return "(" + expr.ToString() + ")";
  return expr.ToString().starts_with("__tarn_") ? "_sequence" : expr.ToString();
}

}  // namespace

LogicalType InKnownOrder(const LogicalType& type, std::vector<std::string>& paths) {
  std::vector<std::string> own;
  ListPaths(type, "", own);
  if (own.empty()) return type;
  if (std::ranges::is_permutation(own, paths)) return Reordered(type, "", paths);
  paths = std::move(own);
  return type;
}

TextOrderChecker::TextOrderChecker(const dd::ParsedExpression& sequence, const dd::QueryNode& query,
                                   std::set<std::string> shapes)
    : name_(SqlText(sequence)), is_cast_(IsCast(sequence, query)), shapes_(std::move(shapes)) {
  if (sequence.GetExpressionClass() != dd::ExpressionClass::FUNCTION) return;
  const auto& call = sequence.Cast<dd::FunctionExpression>();
  if (call.FunctionName() != "row" && call.FunctionName() != "struct_pack") return;
  for (const dd::FunctionArgument& argument : call.GetArguments()) {
    const dd::ParsedExpression& part = argument.GetExpression();
    parts_.push_back(IsCast(part, query) ? std::nullopt : std::optional(SqlText(part)));
  }
}

void TextOrderChecker::Check(const Vector& sequences) {
  if (!is_cast_) Check(sequences, "", name_);
}

void TextOrderChecker::Check(const Vector& values, const std::string& path,
                             const std::string& name) {
  const LogicalType& type = values.GetType();
  if (!dd::TypeVisitor::Contains(type, LogicalTypeId::VARCHAR)) return;
  if (dd::StructType::IsStruct(type)) {
    values.Flatten();
    const auto& fields = dd::StructVector::GetEntries(values);
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::optional<std::string> part =
          path.empty() && i < parts_.size()
              ? parts_[i]
              : name + "." + dd::StructType::GetChildName(type, i).GetIdentifierName();
      if (part) Check(fields[i], Format("{}.{}", path, i), *part);
    }
  }
  if (type.id() != LogicalTypeId::VARCHAR) return;
  std::string shape;
  std::string last_shape;
  string_t last("");
  for (const auto& entry : values.Values<string_t>()) {
    if (!entry.IsValid() || entry.GetValue() == last) continue;
    last = entry.GetValue();
    ShapeOf(View(last), shape);
    if (shape != last_shape) Admit(path, last_shape = shape, View(last), name);
  }
}

void TextOrderChecker::Admit(const std::string& path, const std::string& shape,
                             std::string_view text, const std::string& name) {
  constexpr size_t kMaxShapes = 256;
  if (shape.find('0') == std::string::npos) return;
  const std::string prefix = path + ":";
  const std::scoped_lock lock(mutex_);
  if (shapes_.contains(prefix + shape)) return;
  const auto clashes = [&](std::string_view other) {
    return other.starts_with(prefix) && Clash(shape, other.substr(prefix.size()));
  };
  if (NeverSorts(shape) || std::ranges::any_of(shapes_, clashes)) {
    Fail(sqlstate::kTypeMismatch,
         "The sequence {0} is text, and '{1}' may sort differently from the number or time that it "
         "represents: as text, '9' comes after '10'. Order by {2} instead or, if text order is "
         "meant, by {0}::STRING. Nothing was committed.",
         name, Excerpt(text), CastFor(text, name));
  }
  if (shapes_.size() < kMaxShapes) shapes_.insert(prefix + shape);
}

}  // namespace tarn::cdc
