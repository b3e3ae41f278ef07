#pragma once

#include "engine/spark/values/calendar.h"
#include "engine/spark/values/cell.h"

// Turns a C++ function of one row into a loop over vectors.
//
// The function's parameters take the arguments in order, and may leave out the last ones. Each is a
// type from the list in SqlType, or a Cell for a value of any type. If such an argument is null,
// the result is null and the function is not called. A std::optional of either kind takes nulls
// too, and a Cells takes all the remaining arguments, null or not. The function returns its result,
// or else writes it to a last parameter of type Slot.
//
// Each batch of rows gets a copy of the function, which may therefore keep scratch space.
namespace tarn::spark {

using Text = std::string_view;
using Cells = std::span<const Cell>;

// These tell apart the SQL types that are stored alike.
struct Bytes {
  std::string_view view;
};
struct OwnedBytes {
  std::string bytes;
};
struct Date {
  int32_t days;
};
struct Instant {
  int64_t micros;
};

template <typename T>
constexpr bool kIsOptional = false;
template <typename T>
constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
LogicalType SqlType() {
  if constexpr (kIsOptional<T>) {
    return SqlType<typename T::value_type>();
  } else {
    constexpr LogicalTypeId kId =
        std::is_same_v<T, bool>                                     ? LogicalTypeId::BOOLEAN
        : std::is_same_v<T, int32_t>                                ? LogicalTypeId::INTEGER
        : std::is_same_v<T, int64_t>                                ? LogicalTypeId::BIGINT
        : std::is_same_v<T, double>                                 ? LogicalTypeId::DOUBLE
        : std::is_same_v<T, Text> || std::is_same_v<T, std::string> ? LogicalTypeId::VARCHAR
        : std::is_same_v<T, Bytes> || std::is_same_v<T, OwnedBytes> ? LogicalTypeId::BLOB
        : std::is_same_v<T, Date>                                   ? LogicalTypeId::DATE
        : std::is_same_v<T, Instant>                                ? LogicalTypeId::TIMESTAMP_TZ
                                                                    : LogicalTypeId::ANY;
    return kId;
  }
}

// The result and the parameters of a function, or of an object that can be called.
template <typename F>
struct Signature : Signature<decltype(std::function(std::declval<F>()))> {};
template <typename R, typename... Ps>
struct Signature<std::function<R(Ps...)>> {
  using Result = R;
  using Parameters = std::tuple<std::decay_t<Ps>...>;
};

// The arguments and the result of one batch of rows.
class Batch {
 public:
  Batch(DataChunk& input, Vector& result);

  // Whether the function can be called for the row, as far as the parameter at `position` goes.
  template <typename P>
  bool Accepts(size_t position, idx_t row) const {
    if constexpr (kIsOptional<P> || std::is_same_v<P, Cells> || std::is_same_v<P, Slot>) {
      return true;
    } else {
      return !Cell(columns_[position], row).is_null();
    }
  }

  template <typename P>
  P Read(size_t position, idx_t row) {
    if constexpr (std::is_same_v<P, Slot>) {
      return Slot(result_, row);
    } else if constexpr (std::is_same_v<P, Cells>) {
      rest_.clear();
      for (const Column& column : std::span(columns_).subspan(position))
        rest_.emplace_back(column, row);
      return rest_;
    } else if constexpr (kIsOptional<P>) {
      using Value = P::value_type;
      return Accepts<Value>(position, row) ? P(Read<Value>(position, row)) : std::nullopt;
    } else if constexpr (std::is_same_v<P, Cell>) {
      return Cell(columns_[position], row);
    } else if constexpr (std::is_same_v<P, Text> || std::is_same_v<P, Bytes>) {
      return P{Cell(columns_[position], row).text()};
    } else if constexpr (std::is_same_v<P, Int128>) {
      return FromHuge(Cell(columns_[position], row).Get<dd::hugeint_t>());
    } else {
      return Cell(columns_[position], row).Get<P>();
    }
  }

  template <typename R>
  void Write(idx_t row, const R& value) {
    if constexpr (kIsOptional<R>) {
      value ? Write(row, *value) : SetNull(row);
    } else if constexpr (std::is_same_v<R, Bytes>) {
      Write(row, value.view);
    } else if constexpr (std::is_same_v<R, OwnedBytes>) {
      Write(row, value.bytes);
    } else if constexpr (std::is_convertible_v<R, Text>) {
      const Text text = value;
      Write(row, dd::StringVector::AddStringOrBlob(result_, text.data(), text.size()));
    } else {
      std::memcpy(out_ + row * sizeof(R), &value, sizeof(R));
    }
  }

  void SetNull(idx_t row) { FlatVector::SetNull(result_, row, true); }
  idx_t size() const { return size_; }
  bool has_nulls() const { return has_nulls_; }

 private:
  std::vector<Column> columns_;
  std::vector<Cell> rest_;
  Vector& result_;
  dd::data_ptr_t out_;
  idx_t size_;
  bool has_nulls_ = false;
};

using Kernel = std::function<void(Batch&)>;

template <typename Body>
Kernel KernelOf(Body body) {
  using Parameters = Signature<Body>::Parameters;
  return [body](Batch& batch) {
    [&]<size_t... kAt>(Body local, std::index_sequence<kAt...>) {
      for (idx_t row = 0; row < batch.size(); ++row) {
        if (batch.has_nulls() &&
            !(batch.Accepts<std::tuple_element_t<kAt, Parameters>>(kAt, row) && ...)) {
          batch.SetNull(row);
        } else if constexpr (std::is_void_v<typename Signature<Body>::Result>) {
          local(batch.Read<std::tuple_element_t<kAt, Parameters>>(kAt, row)...);
        } else {
          batch.Write(row, local(batch.Read<std::tuple_element_t<kAt, Parameters>>(kAt, row)...));
        }
      }
    }(body, std::make_index_sequence<std::tuple_size_v<Parameters>>());
  };
}

// Builds a call of `kernel`. DuckDB takes two calls for the same if their names, types and
// arguments are equal, so the kernel must depend on nothing else but the session's settings.
BoundExpr CallKernel(const std::string& name, const LogicalType& type,
                     dd::vector<BoundExpr> arguments, Kernel kernel);

}  // namespace tarn::spark
