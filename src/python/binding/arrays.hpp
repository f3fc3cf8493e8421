// Arrays crossing between Python and the library, in both directions without a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "warpmeans/buffer.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::python {

namespace nb = nanobind;

/// Rows that lie in an open file just as the library takes them.
struct StoredRows {
  int descriptor;
  std::int64_t offset;
  /// Raises if the file is no longer what was opened.
  nb::object check;

  /// Reads straight into `target`, which spares streamed passes a second copy. False if the file
  /// gives less.
  bool read(std::size_t start, std::size_t bytes, std::byte* target) const {
    return pread(descriptor, target, bytes, offset + start) == static_cast<ssize_t>(bytes);
  }
};

/// Rows that a Python function gives on demand.
struct Source {
  /// `read(first, count)` gives the bytes of the first of those rows, and of as many more as it
  /// likes. They are copied, so that no traceback can hold on to the library's memory.
  nb::object read;
  ElementType type = ElementType::float32;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::size_t row_bytes = 0;
  /// A shortcut past `read`, which still explains any failure.
  std::optional<StoredRows> stored;

  [[nodiscard]] AnyMatrix matrix() const {
    AnyMatrix matrix = MatrixView<float>(nullptr, rows, cols);
    matrix.type = type;
    matrix.read = [this](std::int64_t first, std::int64_t count, void* target) {
      fill(first, count, static_cast<std::byte*>(target));
    };
    return matrix;
  }

  void fill(std::int64_t first, std::int64_t count, std::byte* target) const {
    if (stored && stored->read(first * row_bytes, count * row_bytes, target)) {
      with_gil([&] { stored->check(); });
    } else {
      with_gil([&] { copy(first, count, target); });
    }
  }

  void copy(std::int64_t first, std::int64_t count, std::byte* target) const {
    using Bytes = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;
    for (std::int64_t done = 0; done < count;) {
      const auto bytes = nb::cast<Bytes>(read(first + done, count - done));
      const auto given = static_cast<std::int64_t>(bytes.size() / row_bytes);
      if (given < 1 || given > count - done) throw nb::value_error("expected some of the rows");
      std::memcpy(target + done * row_bytes, bytes.data(), given * row_bytes);
      done += given;
    }
  }
};

/// The caller's array or source, kept alive. A vector reads as one column.
class View {
 public:
  /// NumPy cannot export bfloat16, so such an array arrives as its bits, with `bfloat16` set.
  View(nb::ndarray<nb::ro> array, bool bfloat16)
      : array_(std::move(array)), dtype_(bfloat16 ? bfloat16_dtype : array_.dtype()) {}

  explicit View(Source source) : source_(std::move(source)) {}

  [[nodiscard]] AnyMatrix matrix() const {
    if (source_) return source_->matrix();
    if (dtype_ == nb::dtype<float>()) return as<float>();
    if (dtype_ == nb::dtype<double>()) return as<double>();
    if (dtype_ == float16_dtype) return as<Float16>();
    if (dtype_ == bfloat16_dtype) return as<BFloat16>();
    if (dtype_ == nb::dtype<std::uint8_t>()) return as<std::uint8_t>();
    throw nb::type_error("expected float32, float64, float16, bfloat16 or uint8 values");
  }

  [[nodiscard]] MatrixView<std::int32_t> labels() const {
    if (dtype_ != nb::dtype<std::int32_t>()) throw nb::type_error("expected int32 labels");
    return as<std::int32_t>();
  }

  [[nodiscard]] bool is_float64() const { return matrix().type == ElementType::float64; }

  /// The ordinal of the card that holds the array, if one does.
  [[nodiscard]] std::optional<int> card() const {
    if (source_) return {};
    const int type = array_.device_type();
    if (type != nb::device::cuda::value && type != nb::device::cuda_managed::value) return {};
    return array_.device_id();
  }

 private:
  static constexpr nb::dlpack::dtype float16_dtype{
      static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
  static constexpr nb::dlpack::dtype bfloat16_dtype{
      static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};

  template <class T>
  [[nodiscard]] MatrixView<T> as() const {
    const bool vector = array_.ndim() == 1;
    if (!vector && array_.ndim() != 2) throw nb::value_error("expected a vector or a matrix");
    return {static_cast<const T*>(array_.data()), array_.shape(0), vector ? 1 : array_.shape(1),
            Strides{array_.stride(0), vector ? 1 : array_.stride(1)},
            card() ? MemorySpace::device : MemorySpace::host};
  }

  nb::ndarray<nb::ro> array_;
  nb::dlpack::dtype dtype_{};
  std::optional<Source> source_;
};

/// Hands `buffer` to Python as a DLPack producer. A card's memory is freed on the stream that
/// allocated it, so the result keeps the Python object that owns that stream alive.
template <class T>
nb::object export_buffer(Buffer<T> buffer, std::initializer_list<std::size_t> shape,
                         std::optional<int> card, nb::object stream_owner) {
  struct Owner {
    nb::object stream_owner;
    Buffer<T> buffer;
  };
  auto* owner = new Owner{std::move(stream_owner), std::move(buffer)};
  const nb::capsule capsule(owner, [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return nb::cast(nb::ndarray<nb::array_api>(
      owner->buffer.data(), shape, capsule, {}, nb::dtype<T>(),
      card ? nb::device::cuda::value : nb::device::cpu::value, card.value_or(0)));
}

inline std::vector<double> values_of(nb::handle array) {
  const auto values = nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(array);
  return {values.data(), values.data() + values.size()};
}

/// A NumPy array that owns the values. Building a list would take longer than a small fit.
inline nb::object export_values(std::vector<double> values) {
  auto* owner = new std::vector<double>(std::move(values));
  const nb::capsule capsule(
      owner, [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, double>(owner->data(), {owner->size()}, capsule));
}

}  // namespace warpmeans::python
