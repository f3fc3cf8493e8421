// The stated limits, and the errors that enforce them.
#pragma once

#include <cstdint>
#include <string>

#include "kernels/common/update/stop_rule.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::core {

/// An exact sum takes this many terms between two carries, and a block's row indices fit 32 bits.
inline constexpr std::int64_t max_block_rows = (std::int64_t{1} << 31) - 1;
/// Over all blocks and ranks.
inline constexpr std::int64_t max_rows = std::int64_t{1} << 38;
inline constexpr std::int64_t max_cols = std::int64_t{1} << 20;
inline constexpr std::int64_t max_k = std::int64_t{1} << 24;
inline constexpr std::int64_t max_restarts = 1 << 16;
inline constexpr std::int64_t max_threads = 1 << 12;

/// The first fault of a matrix, in row-major order.
struct Fault {
  /// -1 if there is none.
  std::int64_t row = -1;
  /// -1 for a cosine row of length 0, which is reported only if no value is at fault.
  int col = -1;
  double value = 0;
};

void check_range(const std::string& name, std::int64_t value, std::int64_t low, std::int64_t high);

/// At least one row and column, within the limits, at a usable address.
void check_shape(const std::string& name, const AnyMatrix& matrix);

void check_rows(const std::string& name, std::int64_t rows, std::int64_t limit = max_rows);

/// The same for points, which may also be a source, and on a rank may have no rows.
void check_points(const AnyMatrix& points, bool on_rank);

/// Something that has one entry per row of `points`, on the host or beside them.
void check_beside(const std::string& name, std::int64_t rows, MemorySpace space,
                  const AnyMatrix& points);

void check_clustering_metric(Metric metric);

/// The number of clusters, which is that of `centers` if they are given and `asked` is 0.
std::int32_t checked_k(std::int32_t asked, const AnyMatrix& centers);

void check_not_negative(const std::string& name, double value);

StopRule checked_stop_rule(double tol, std::int32_t max_iter);

/// Throws InvalidData if `fault` is one.
void check_values(const std::string& name, const Fault& fault);
void check_weights(const Fault& fault);

/// Throws InvalidData if `inertia` has overflowed.
void check_inertia(double inertia);

/// Throws InvalidArgument unless a labeling of `rows` rows can be scored. `which` names its column.
void check_cluster_count(std::int64_t clusters, std::int64_t rows, const std::string& which = "");

/// For streamed rows that differ from one pass to the next.
[[noreturn]] void throw_changed_points();

}  // namespace warpmeans::core
