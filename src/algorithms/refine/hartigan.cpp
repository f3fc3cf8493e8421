#include "algorithms/refine/hartigan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "data/sample.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::core {
namespace {

/// Rows whose distances are measured at once. This is part of the algorithm, not a tuning value:
/// it decides which moves a row sees.
constexpr int block_rows = 16;
static_assert(block_rows == panel_height, "blocks are measured as panels");

using Panel = std::array<double, block_rows>;

}  // namespace

/// A labeling of the table and the means of its clusters.
class SmallTable::Partition {
 public:
  Partition(const SmallTable& table, const Centers& start)
      : table_(table),
        rows_(static_cast<int>(table.weights_.size())),
        cols_(table.cols_),
        k_(static_cast<int>(start.size() / cols_)),
        stride_(round_up(cols_, distance_lanes)),
        heaviest_(std::ranges::max(table.weights_)),
        centers_(k_ * stride_),
        totals_(k_),
        discounts_(k_),
        squares_(k_),
        labels_(rows_) {
    for (std::int64_t cluster = 0; cluster < k_; ++cluster) {
      std::copy_n(&start[cluster * cols_], cols_, center(cluster));
    }
    for (int first = 0; first < rows_; first += block_rows) label_block(first);
    take_means();
  }

  void move_rows(int passes) {
    bool moved = true;
    for (int pass = 0; pass < passes && moved; ++pass) {
      moved = false;
      for (int first = 0; first < rows_; first += block_rows) moved |= move_block(first);
    }
    take_means();
  }

  Solution solution() {
    Solution result{{}, 0, {}, std::vector<Scatter>(k_)};
    for (int cluster = 0; cluster < k_; ++cluster) {
      result.centers.insert(result.centers.end(), center(cluster), center(cluster) + cols_);
    }
    for (int row = 0; row < rows_; ++row) {
      const double square = distance(row, labels_[row]);
      Scatter& cluster = result.clusters[labels_[row]];
      ++cluster.rows;
      cluster.weight += weight(row);
      cluster.squares += weight(row) * square;
      cluster.distances += weight(row) * std::sqrt(square);
    }
    for (const Scatter& cluster : result.clusters) result.inertia += cluster.squares;
    return result;
  }

 private:
  [[nodiscard]] const double* values(std::int64_t row) const {
    return &table_.values_[row * cols_];
  }
  [[nodiscard]] double weight(int row) const { return table_.weights_[row]; }
  double* center(std::int64_t cluster) { return &centers_[cluster * stride_]; }
  double distance(int row, int cluster) {
    return squared_distance(values(row), center(cluster), cols_);
  }

  /// Fills `squares_`, and returns how many rows the block has.
  int measure_block(std::int64_t first) {
    table_.kernels_.panel_distances(&table_.blocks_[first * cols_], cols_, centers_.data(), k_,
                                    squares_.front().data());
    return static_cast<int>(std::min<std::int64_t>(block_rows, rows_ - first));
  }

  void label_block(int first) {
    const int count = measure_block(first);
    Panel least = squares_.front();
    Panel nearest{};
    for (int cluster = 1; cluster < k_; ++cluster) {
      for (int i = 0; i < block_rows; ++i) {
        nearest[i] = squares_[cluster][i] < least[i] ? cluster : nearest[i];
        least[i] = std::min(least[i], squares_[cluster][i]);
      }
    }
    for (int i = 0; i < count; ++i) labels_[first + i] = static_cast<int>(nearest[i]);
  }

  /// A row of weight w at squared distance D from a cluster of weight W saves w D W / (W - w) by
  /// leaving it, and costs w D W / (W + w) by joining it. Rows that seem to gain as the block
  /// starts are measured again when their turn comes.
  bool move_block(int first) {
    const int count = measure_block(first);
    Panel own{};
    for (int i = 0; i < count; ++i) {
      own[i] = std::exchange(squares_[labels_[first + i]][i], std::numeric_limits<double>::max());
    }
    Panel cheapest;
    cheapest.fill(std::numeric_limits<double>::infinity());
    for (int cluster = 0; cluster < k_; ++cluster) {
      for (int i = 0; i < block_rows; ++i) {
        cheapest[i] = std::min(cheapest[i], squares_[cluster][i] * discounts_[cluster]);
      }
    }
    bool moved = false;
    for (int i = 0; i < count; ++i) {
      const double total = totals_[labels_[first + i]];
      if (cheapest[i] * (total - weight(first + i)) < own[i] * total)
        moved |= try_move(first + i, i);
    }
    return moved;
  }

  bool try_move(int row, int in_block) {
    const int from = labels_[row];
    const double rest = totals_[from] - weight(row);
    if (rest <= 0x1p-20 * weight(row)) return false;  // it is alone, but for rounding
    int to = 0;
    double least = std::numeric_limits<double>::infinity();
    for (int cluster = 0; cluster < k_; ++cluster) {
      const double cost = squares_[cluster][in_block] * joining_share(cluster, weight(row));
      to = cost < least ? cluster : to;
      least = std::min(least, cost);
    }
    // The margin keeps rounding errors from passing a row back and forth.
    const double saving = distance(row, from) * (totals_[from] / rest) * (1 - 0x1p-30);
    if (to == from || distance(row, to) * joining_share(to, weight(row)) >= saving) return false;
    shift(from, row, -weight(row));
    shift(to, row, weight(row));
    labels_[row] = to;
    return true;
  }

  [[nodiscard]] double joining_share(int cluster, double row_weight) const {
    if (row_weight == heaviest_) return discounts_[cluster];
    return totals_[cluster] / (totals_[cluster] + row_weight);
  }

  void set_total(int cluster, double total) {
    totals_[cluster] = total;
    discounts_[cluster] = total / (total + heaviest_);
  }

  void shift(int cluster, int row, double added) {
    set_total(cluster, totals_[cluster] + added);
    const double share = added / totals_[cluster];
    for (int col = 0; col < cols_; ++col) {
      center(cluster)[col] += share * (values(row)[col] - center(cluster)[col]);
    }
  }

  /// An empty cluster keeps its center.
  void take_means() {
    std::vector<double> sums(centers_.size());
    std::fill(totals_.begin(), totals_.end(), 0.0);
    for (int row = 0; row < rows_; ++row) {
      totals_[labels_[row]] += weight(row);
      double* sum = &sums[labels_[row] * stride_];
      for (int col = 0; col < cols_; ++col) sum[col] += weight(row) * values(row)[col];
    }
    for (int cluster = 0; cluster < k_; ++cluster) {
      set_total(cluster, totals_[cluster]);
      for (int col = 0; col < cols_ && totals_[cluster] > 0; ++col) {
        center(cluster)[col] = sums[cluster * stride_ + col] / totals_[cluster];
      }
    }
  }

  const SmallTable& table_;
  int rows_;
  int cols_;
  int k_;
  std::int64_t stride_;
  double heaviest_;
  std::vector<double> centers_;
  std::vector<double> totals_;
  /// W / (W + w) of each cluster for the heaviest row, which no other row's is below.
  std::vector<double> discounts_;
  /// From each center to the rows of one block.
  std::vector<Panel> squares_;
  std::vector<int> labels_;
};

SmallTable::SmallTable(Dataset& data)
    : cols_(data.cols()), kernels_(data.backend().host_kernels()) {
  const Sample all = draw_sample(data, 0, data.rows());
  values_ = read_rows(data, all.rows);
  weights_ = all.weights.empty() ? std::vector(all.rows.size(), 1.0) : all.weights;

  const std::size_t size = round_up(data.rows(), block_rows) * cols_;
  blocks_ = {allocate(host_allocator(), size * sizeof(double), MemorySpace::host, nullptr), size,
             MemorySpace::host};
  std::fill(blocks_.begin(), blocks_.end(), 0.0);
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    const std::int64_t in_block = row % block_rows;
    for (std::int64_t col = 0; col < cols_; ++col) {
      blocks_[(row - in_block) * cols_ + col * block_rows + in_block] = values_[row * cols_ + col];
    }
  }
}

Solution SmallTable::descend(const Centers& start, int passes) const {
  Partition partition(*this, start);
  partition.move_rows(passes);
  return partition.solution();
}

}  // namespace warpmeans::core
