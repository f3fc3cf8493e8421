#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpmeans::core {

/// The `count` rows of highest value among those offered, ties to the lowest row.
class TopRows {
 public:
  struct Entry {
    double value;
    std::int64_t row;
  };

  explicit TopRows(std::int64_t count) : count_(static_cast<std::size_t>(count)) {}

  void offer(std::int64_t row, double value) {
    const Entry entry{value, row};
    if (heap_.size() == count_) {
      if (!before(entry, heap_.front())) return;
      std::pop_heap(heap_.begin(), heap_.end(), before);
      heap_.pop_back();
    }
    heap_.push_back(entry);
    std::push_heap(heap_.begin(), heap_.end(), before);
  }

  /// Whether no row of at most this value can still get in.
  [[nodiscard]] bool rules_out(double value) const {
    return heap_.size() == count_ && value < heap_.front().value;
  }

  void merge(const TopRows& other) {
    for (const Entry& entry : other.heap_) offer(entry.row, entry.value);
  }

  /// Highest first.
  [[nodiscard]] std::vector<std::int64_t> rows() const {
    std::vector<Entry> sorted = heap_;
    std::sort_heap(sorted.begin(), sorted.end(), before);
    std::vector<std::int64_t> rows(sorted.size());
    std::transform(sorted.begin(), sorted.end(), rows.begin(), [](Entry e) { return e.row; });
    return rows;
  }

  /// In no order.
  [[nodiscard]] const std::vector<Entry>& entries() const { return heap_; }
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(count_); }

 private:
  static bool before(const Entry& a, const Entry& b) {
    return a.value > b.value || (a.value == b.value && a.row < b.row);
  }

  std::size_t count_;
  std::vector<Entry> heap_;
};

}  // namespace warpmeans::core
