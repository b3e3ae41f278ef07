// Functions of arrays. Their positions count from 1, though a subscript and `get` count from 0.

#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

using KeySet = std::unordered_set<std::string>;

const LogicalType& ArrayElement(const Call& call, size_t position = 0) {
  call.Require(IsArray(call.type(position)));
  return ElementOf(call.type(position));
}

// Gives the array's elements and the value at `position` one type, which is returned.
LogicalType UnifyWithElement(Call& call, size_t position) {
  const LogicalType type = call.Wider(ArrayElement(call), call.type(position), false);
  // Spark's functions of arrays differ in how they widen a float, and do not widen a decimal.
  call.Require(!IsFloating(type) || type == ElementOf(call.type(0)) || type == call.type(position));
  call.Require(!IsDecimal(type) || type == ElementOf(call.type(0)) || type == call.type(position));
  call.Require(IsDecimal(type) ||
               (!IsDecimal(ElementOf(call.type(0))) && !IsDecimal(call.type(position))));
  call.CastTo(0, LogicalType::LIST(type));
  call.CastTo(position, type);
  return type;
}

// Like UnifyWithElement, for a function that looks for its second argument.
void UnifyForSearch(Call& call) {
  call.Require(!IsVoid(call.type(1)) || call.name == "array_remove");
  call.Require(IsOrdered(UnifyWithElement(call, 1)));
}

void UnifyArrays(Call& call) {
  for (const size_t i : {0, 1}) ArrayElement(call, i);
  call.Require(IsOrdered(call.Unify(0, 1, false)));
}

// The position from 1 of the first element that equals `value`, or 0.
int64_t PositionOf(Cell array, Cell value) {
  const std::string wanted = SortKey(value);
  std::string key;
  for (int64_t i = 0; i < array.size(); ++i) {
    key.clear();
    AppendSortKey(array[i], key);
    if (key == wanted) return i + 1;
  }
  return 0;
}

bool HasNull(const Cell& array) { return std::ranges::any_of(array.elements(), &Cell::is_null); }

KeySet KeysOf(const Cell& array) {
  KeySet keys;
  for (const Cell& element : array.elements()) keys.insert(SortKey(element));
  return keys;
}

void AppendAll(const Slot& out, const auto& elements) {
  for (const Cell& element : elements) out.Append().Copy(element);
}

// Appends the elements that are not among `seen`, and adds them to it.
void AppendUnseen(const Slot& out, const Cell& array, KeySet& seen) {
  for (const Cell& element : array.elements()) {
    if (seen.insert(SortKey(element)).second) out.Append().Copy(element);
  }
}

std::vector<Cell> SortedElements(const Cell& array) {
  std::vector<std::pair<std::string, int64_t>> keys;
  for (int64_t i = 0; i < array.size(); ++i) keys.emplace_back(SortKey(array[i]), i);
  std::ranges::sort(keys);
  std::vector<Cell> sorted;
  for (const auto& [key, position] : keys) sorted.push_back(array[position]);
  return sorted;
}

BoundExpr BindElementAt(Call& call) {
  if (IsMap(call.type(0))) return call.As("map_value");
  call.Require(IsInteger(call.type(1)) && call.type(1).id() != LogicalTypeId::BIGINT);
  return call.Apply(
      [is_try = call.name.starts_with("try_")](Cell array, int32_t index, Slot out) {
        if (index == 0) Fail(sqlstate::kBadParameter, "element_at counts from 1, not from 0");
        if (std::abs(int64_t{index}) <= array.size())
          return out.Copy(array[index > 0 ? index - 1 : array.size() + index]);
        if (!is_try) FailOnIndex(index, array, "try_element_at");
      },
      ArrayElement(call));
}

void Slice(Cell array, int32_t start, int32_t length, Slot out) {
  if (start == 0 || length < 0)
    Fail(sqlstate::kBadParameter, "slice takes a start other than 0, and a length of at least 0");
  out.StartList();
  const int64_t first = start > 0 ? start - 1 : array.size() + start;
  if (first >= 0)
    AppendAll(out, array.elements() | std::views::drop(first) | std::views::take(length));
}

// Inserting beyond either end fills the gap with nulls.
void Insert(Cell array, int32_t position, Cells value, Slot out) {
  if (position == 0) Fail(sqlstate::kBadParameter, "array_insert counts from 1, not from 0");
  const int64_t place = position > 0 ? position - 1 : array.size() + position + 1;
  out.StartList();
  for (int64_t i = std::min<int64_t>(place, 0); i < array.size() || i <= place; ++i) {
    if (i == place) out.Append().Copy(value[0]);
    if (i >= 0 && i < array.size()) {
      out.Append().Copy(array[i]);
    } else if (i != place || place < 0) {
      out.Append();
    }
  }
}

BoundExpr BindSequence(Call& call) {
  const bool has_step = call.size() == 3;
  const bool of_dates = IsDate(call.type(0)) && IsDate(call.type(1));
  bool counts_months = false;
  if (of_dates && has_step) {
    call.Require(IsInterval(call.type(2)) &&
                 IntervalFields::Of(call.type(2)).last <= IntervalFields::kDay);
    counts_months = IntervalFields::Of(call.type(2)).counts_months();
  } else if (!of_dates) {
    call.Require(IsInteger(call.Unify(0, 1, false)));
  }
  return call.Map(LogicalType::LIST(call.type(0)), [=](Cell first, Cell last, Cells given,
                                                       Slot out) {
    if (has_step && given[0].is_null()) return;
    const Int128 start = first.integer();
    const Int128 span = last.integer() - start;
    const Int128 step = !has_step ? (span < 0 ? -1 : 1)
                                  : given[0].integer() / (of_dates && !counts_months ? kDay : 1);
    if (span != 0 && (step == 0 || (step < 0) != (span < 0)))
      Fail(sqlstate::kBadParameter, "The step of a sequence must lead from its start to its end");
    if (!counts_months && step != 0 && span / step >= kMostElements)
      Fail(sqlstate::kLimit, "A sequence may have at most {} elements", kMostElements);
    out.StartList();
    for (int64_t i = 0; i == 0 || step != 0; ++i) {
      const Int128 next = counts_months ? AddMonths(start, step * i) : start + step * i;
      if (step < 0 ? next < start + span : next > start + span) break;
      out.Append().SetInteger(next);
    }
  });
}

BoundExpr BindZip(Call& call) {
  dd::child_list_t<LogicalType> fields;
  const size_t count = call.size() / 2;
  for (size_t i = 0; i < count; ++i)
    fields.emplace_back(Identifier(call.ConstantText(count + i)), ArrayElement(call, i));
  return call.Map(LogicalType::LIST(LogicalType::STRUCT(fields)), [count](Cells all, Slot out) {
    const Cells arrays = all.first(count);
    if (std::ranges::any_of(arrays, &Cell::is_null)) return;
    out.StartList();
    const int64_t size = std::ranges::max(arrays, {}, &Cell::size).size();
    for (int64_t i = 0; i < size; ++i) {
      const Slot row = out.Append().StartStruct();
      for (size_t field = 0; field < count; ++field) {
        if (i < arrays[field].size()) row.Field(field).Copy(arrays[field][i]);
      }
    }
  });
}

// The fields are named for the arguments that are columns, and otherwise by their positions.
ParsedExpr LowerZip(WrittenCall& call) {
  const size_t count = call.arguments.size();
  for (size_t i = 0; i < count; ++i) {
    call.arguments.push_back(dd::ConstantExpression::String(
        ColumnNameOf(*call.arguments[i]).value_or(std::to_string(i))));
  }
  return Deferred("zip_arrays", std::move(call.arguments));
}

void AddArraySearches(const Topic& topic) {
  topic.Add("array_contains", {2}, [](Call& call) {
    UnifyForSearch(call);
    return call.Apply([](Cell array, Cell value) {
      const bool is_found = PositionOf(array, value) > 0;
      return !is_found && HasNull(array) ? std::nullopt : std::optional(is_found);
    });
  });
  topic.Add("array_position", {2}, [](Call& call) {
    UnifyForSearch(call);
    return call.Apply(PositionOf);
  });
  topic.Add("array_remove", {2}, [](Call& call) {
    UnifyForSearch(call);
    return call.Map(call.type(0), [](Cell array, Cell value, Slot out) {
      out.StartList();
      const auto differs = [key = SortKey(value)](const Cell& element) {
        return SortKey(element) != key;
      };
      std::ranges::for_each(array.elements() | std::views::filter(differs),
                            [&](const Cell& kept) { out.Append().Copy(kept); });
    });
  });
  topic.Add("array_min array_max", {1}, [](Call& call) {
    call.Require(IsOrdered(ArrayElement(call)));
    return call.Map(ArrayElement(call), [is_min = call.name == "array_min"](Cell array, Slot out) {
      std::vector<Cell> values;
      std::ranges::remove_copy_if(array.elements(), std::back_inserter(values), &Cell::is_null);
      if (values.empty()) return;
      out.Copy(is_min ? std::ranges::min(values, {}, SortKey)
                      : std::ranges::max(values, {}, SortKey));
    });
  });
}

void AddSetOperations(const Topic& topic) {
  topic.Add("array_distinct", {1}, [](Call& call) {
    call.Require(IsOrdered(ArrayElement(call)));
    return call.Map(call.type(0), [](Cell array, Slot out) {
      KeySet seen;
      out.StartList();
      AppendUnseen(out, array, seen);
    });
  });
  topic.Add("array_union array_except", {2}, [](Call& call) {
    UnifyArrays(call);
    return call.Map(call.type(0),
                    [is_union = call.name == "array_union"](Cell left, Cell right, Slot out) {
                      KeySet seen = is_union ? KeySet() : KeysOf(right);
                      out.StartList();
                      AppendUnseen(out, left, seen);
                      if (is_union) AppendUnseen(out, right, seen);
                    });
  });
  topic.Add("array_intersect", {2}, [](Call& call) {
    UnifyArrays(call);
    return call.Map(call.type(0), [](Cell left, Cell right, Slot out) {
      KeySet wanted = KeysOf(right);
      out.StartList();
      for (const Cell& element : left.elements()) {
        if (wanted.erase(SortKey(element)) > 0) out.Append().Copy(element);
      }
    });
  });
  topic.Add("arrays_overlap", {2}, [](Call& call) {
    UnifyArrays(call);
    return call.Apply([](Cell left, Cell right) -> std::optional<bool> {
      const KeySet keys = KeysOf(right);
      for (const Cell& element : left.elements()) {
        if (!element.is_null() && keys.contains(SortKey(element))) return true;
      }
      const bool is_unknown =
          left.size() > 0 && right.size() > 0 && (HasNull(left) || HasNull(right));
      return is_unknown ? std::nullopt : std::optional(false);
    });
  });
}

void AddSorting(const Topic& topic) {
  topic.Add("sort_array", {1, 2}, [](Call& call) {
    call.Default(1, Value::BOOLEAN(true));
    call.Require(IsOrdered(ArrayElement(call)) && call.type(1).id() == LogicalTypeId::BOOLEAN);
    call.Constant(1, LogicalType::BOOLEAN);
    return call.Map(call.type(0), [](Cell array, bool ascends, Slot out) {
      std::vector<Cell> sorted = SortedElements(array);
      if (!ascends) std::ranges::reverse(sorted);
      out.StartList();
      AppendAll(out, sorted);
    });
  });
  // Unlike sort_array, this puts nulls last.
  topic.Add("array_sort", {1}, [](Call& call) {
    call.Require(IsOrdered(ArrayElement(call)));
    return call.Map(call.type(0), [](Cell array, Slot out) {
      std::vector<Cell> sorted = SortedElements(array);
      std::ranges::rotate(sorted, std::ranges::find_if_not(sorted, &Cell::is_null));
      out.StartList();
      AppendAll(out, sorted);
    });
  });
}

void AddArrayBuilders(const Topic& topic) {
  topic.Add("array", {0, Function::kAny}, [](Call& call) {
    return call.Map(LogicalType::LIST(call.Unify()), [](Cells elements, Slot out) {
      out.StartList();
      AppendAll(out, elements);
    });
  });
  topic.Add("array_repeat", {2}, [](Call& call) {
    call.Require(call.type(1).id() == LogicalTypeId::INTEGER || IsVoid(call.type(1)));
    return call.Map(LogicalType::LIST(call.type(0)), [](Cells given, Slot out) {
      if (given[1].is_null()) return;
      if (given[1].integer() > kMostElements)
        Fail(sqlstate::kLimit, "An array may have at most {} elements", kMostElements);
      out.StartList();
      for (int64_t i = 0; i < given[1].integer(); ++i) out.Append().Copy(given[0]);
    });
  });
  topic.Add("array_append array_prepend", {2}, [](Call& call) {
    call.arguments.insert(call.arguments.begin() + 1,
                          BoundConstant(Value::INTEGER(call.name == "array_append" ? -1 : 1)));
    return call.As("array_insert");
  });
  topic.Add("array_insert", {3}, [](Call& call) {
    call.Require(IsInteger(call.type(1)) && call.type(1).id() != LogicalTypeId::BIGINT);
    return call.Apply(Insert, LogicalType::LIST(UnifyWithElement(call, 2)));
  });
  topic.Add("sequence", {2, 3}, BindSequence);
  topic.Rewrite("arrays_zip", {1, Function::kAny}, LowerZip);
  topic.Internal("zip_arrays", BindZip);
}

void AddArrayParts(const Topic& topic) {
  topic.Add("element_at try_element_at", {2}, BindElementAt);
  topic.Add("get", {2}, [](Call& call) {
    call.Require(IsInteger(call.type(1)) || IsVoid(call.type(1)));
    return call.Apply(
        [](Cell array, int32_t index, Slot out) {
          if (index >= 0 && index < array.size()) out.Copy(array[index]);
        },
        ArrayElement(call));
  });
  topic.Add("slice", {3},
            [](Call& call) { return call.Apply(Slice, LogicalType::LIST(ArrayElement(call))); });
  topic.Add("array_compact", {1}, [](Call& call) {
    return call.Map(LogicalType::LIST(ArrayElement(call)), [](Cell array, Slot out) {
      out.StartList();
      for (const Cell& element : array.elements()) {
        if (!element.is_null()) out.Append().Copy(element);
      }
    });
  });
  topic.Add("flatten", {1}, [](Call& call) {
    call.Require(IsArray(ArrayElement(call)));
    return call.Map(ArrayElement(call), [](Cell arrays, Slot out) {
      if (HasNull(arrays)) return;
      out.StartList();
      for (const Cell& array : arrays.elements()) AppendAll(out, array.elements());
    });
  });
}

}  // namespace

BoundExpr BindArrayReverse(Call& call) {
  return call.Map(call.type(0), [](Cell array, Slot out) {
    out.StartList();
    AppendAll(out, array.elements() | std::views::reverse);
  });
}

BoundExpr BindArrayConcat(Call& call) {
  for (size_t i = 0; i < call.size(); ++i) ArrayElement(call, i);
  return call.Map(call.Unify(), [](Cells arrays, Slot out) {
    if (std::ranges::any_of(arrays, &Cell::is_null)) return;
    out.StartList();
    for (const Cell& array : arrays) AppendAll(out, array.elements());
  });
}

void AddArrays(const Topic& topic) {
  AddArrayBuilders(topic);
  AddArrayParts(topic);
  AddArraySearches(topic);
  AddSetOperations(topic);
  AddSorting(topic);
  topic.Add("size cardinality array_size", {1}, [](Call& call) {
    call.Require(IsArray(call.type(0)) || IsVoid(call.type(0)) ||
                 (IsMap(call.type(0)) && call.name != "array_size"));
    return call.Apply([](Cell collection) { return static_cast<int32_t>(collection.size()); });
  });
  topic.Add("array_join", {2, 3}, [](Call& call) {
    call.Expect(0, LogicalType::LIST(LogicalType::VARCHAR));
    for (size_t i = 1; i < call.size(); ++i)
      call.Require(IsString(call.type(i)) || IsVoid(call.type(i)));
    return call.Apply([](Cell array, Text separator, Cells stand_in) -> std::optional<std::string> {
      if (!stand_in.empty() && stand_in[0].is_null()) return std::nullopt;
      std::vector<std::string> parts;
      for (const Cell& element : array.elements()) {
        if (!element.is_null() || !stand_in.empty())
          parts.emplace_back((element.is_null() ? stand_in[0] : element).text());
      }
      return Join(parts, separator);
    });
  });
}

}  // namespace tarn::spark
