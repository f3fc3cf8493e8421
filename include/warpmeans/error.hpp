// Each error keeps the parts of its message, so that a binding can word it with its own names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace warpmeans {

/// Base of everything that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The other rank on which the error arose, or -1 if it arose in this process.
  [[nodiscard]] int rank() const noexcept { return rank_; }

  /// Marks an error as that of another rank, which its message then names.
  void set_rank(int rank) {
    runtime_error::operator=(runtime_error("on rank " + std::to_string(rank) + ": " + what()));
    rank_ = rank;
  }

 private:
  int rank_ = -1;
};

/// An option or argument is out of range, or does not match the data.
class InvalidArgument : public Error {
 public:
  InvalidArgument(std::string argument, const std::string& problem)
      : Error(argument + " " + problem), argument_(std::move(argument)), problem_(problem) {}

  [[nodiscard]] const std::string& argument() const noexcept { return argument_; }
  /// What follows the argument's name in the message, such as "must be from 1 to 8, not 0".
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }

 private:
  std::string argument_;
  std::string problem_;
};

/// A value of the points, weights or centers cannot be used.
class InvalidData : public Error {
 public:
  explicit InvalidData(const std::string& message, std::int64_t row = -1, std::int64_t column = -1)
      : InvalidData("", row, column, message) {}

  /// Reads "row 2, column 1 of points is NaN".
  InvalidData(std::string matrix, std::int64_t row, std::int64_t column, const std::string& problem,
              std::optional<double> value = {})
      : Error(place(matrix, row, column) + problem),
        matrix_(std::move(matrix)),
        problem_(problem),
        row_(row),
        column_(column),
        value_(value) {}

  /// What the row and column belong to, such as "points". If empty, `problem` is the whole message.
  [[nodiscard]] const std::string& matrix() const noexcept { return matrix_; }
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }
  /// The first offending row and column, from 0, or -1 where no single one is at fault.
  [[nodiscard]] std::int64_t row() const noexcept { return row_; }
  [[nodiscard]] std::int64_t column() const noexcept { return column_; }
  /// The offending value, where the message quotes one.
  [[nodiscard]] std::optional<double> value() const noexcept { return value_; }

 private:
  static std::string place(const std::string& matrix, std::int64_t row, std::int64_t column) {
    if (matrix.empty()) return "";
    std::string text = row < 0 ? "" : "row " + std::to_string(row);
    if (column >= 0) text += (row < 0 ? "column " : ", column ") + std::to_string(column);
    return (text.empty() ? "" : text + " of ") + matrix + " ";
  }

  std::string matrix_;
  std::string problem_;
  std::int64_t row_;
  std::int64_t column_;
  std::optional<double> value_;
};

/// The device is absent, does not hold the input, or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// An allocation failed, or would pass `memory_limit`.
class OutOfMemory : public Error {
 public:
  OutOfMemory(std::size_t bytes, const std::string& cause)
      : Error("out of memory: " + std::to_string(bytes) + " bytes are needed, but " + cause),
        bytes_(bytes),
        cause_(cause) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  /// Why they cannot be had, such as "memory_limit is 8".
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }

 private:
  std::size_t bytes_;
  std::string cause_;
};

/// The ranks could not communicate or made different calls, or another rank met an error that is
/// none of the above.
class RankError : public Error {
 public:
  using Error::Error;
};

/// The progress callback returned false, on this rank or another.
class Canceled : public Error {
 public:
  Canceled() : Error("canceled by the progress callback") {}
};

}  // namespace warpmeans
