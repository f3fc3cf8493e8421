#include "runtime/checks.hpp"

#include <cmath>
#include <limits>
#include <sstream>

#include "kernels/common/rows.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

std::string describe(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "infinity" : "-infinity";
  std::ostringstream text;
  text << value;
  return text.str();
}

void check_extent(const std::string& name, std::int64_t extent, std::int64_t limit,
                  const char* unit) {
  if (extent >= 1 && extent <= limit) return;
  throw InvalidArgument(name, "must have from 1 to " + std::to_string(limit) + " " + unit +
                                  ", not " + std::to_string(extent));
}

}  // namespace

void check_range(const std::string& name, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value >= low && value <= high) return;
  throw InvalidArgument(name, "must be from " + std::to_string(low) + " to " +
                                  std::to_string(high) + ", not " + std::to_string(value));
}

void check_rows(const std::string& name, std::int64_t rows, std::int64_t limit) {
  check_extent(name, rows, limit, "rows");
}

void check_points(const AnyMatrix& points, bool on_rank) {
  const bool empty = on_rank && points.rows == 0;
  if (!empty && !points.read) return check_shape("points", points);
  if (!empty) check_rows("points", points.rows);
  check_extent("points", points.cols, max_cols, "columns");
}

void check_shape(const std::string& name, const AnyMatrix& matrix) {
  check_rows(name, matrix.rows);
  check_extent(name, matrix.cols, max_cols, "columns");
  if (matrix.read) throw InvalidArgument(name, "must be a matrix in memory here, not a source");
  if (matrix.data == nullptr) throw InvalidArgument(name, "must not be a null pointer");
  const std::size_t element = element_bytes(matrix.type);
  if (reinterpret_cast<std::uintptr_t>(matrix.data) % element != 0) {
    throw InvalidArgument(name, "must be aligned to " + std::to_string(element) + " bytes");
  }
}

void check_beside(const std::string& name, std::int64_t rows, MemorySpace space,
                  const AnyMatrix& points) {
  if (rows != points.rows) {
    throw InvalidArgument(name, "must have one entry per row: " + std::to_string(points.rows) +
                                    ", not " + std::to_string(rows));
  }
  if (space == MemorySpace::device && points.space == MemorySpace::host) {
    throw InvalidArgument(name, "must be on the host when the points are");
  }
}

void check_clustering_metric(Metric metric) {
  if (metric != Metric::euclidean && metric != Metric::cosine) {
    throw InvalidArgument("metric", "must be euclidean or cosine; manhattan is for silhouettes");
  }
}

std::int32_t checked_k(std::int32_t asked, const AnyMatrix& centers) {
  const bool given = centers.given();
  if (given) check_shape("centers", centers);
  const std::int64_t k = given && asked == 0 ? centers.rows : asked;
  check_range("k", k, 1, max_k);
  if (given && k != centers.rows) {
    throw InvalidArgument(
        "centers", "have " + std::to_string(centers.rows) + " rows, but k is " + std::to_string(k));
  }
  return static_cast<std::int32_t>(k);
}

void check_not_negative(const std::string& name, double value) {
  if (std::isfinite(value) && value >= 0) return;
  throw InvalidArgument(name, "must be finite and not negative, not " + describe(value));
}

StopRule checked_stop_rule(double tol, std::int32_t max_iter) {
  check_not_negative("tol", tol);
  check_range("max_iter", max_iter, 1, std::numeric_limits<std::int32_t>::max());
  return {tol, max_iter};
}

void check_values(const std::string& name, const Fault& fault) {
  if (fault.row < 0) return;
  if (fault.col < 0) {
    throw InvalidData(name, fault.row, -1,
                      "has length zero, so it has no direction for the cosine metric");
  }
  std::string problem = "is " + describe(fault.value);
  if (std::isfinite(fault.value)) {
    problem += "; beyond " + describe(max_magnitude) + ", squared distances overflow float64";
  }
  throw InvalidData(name, fault.row, fault.col, problem, fault.value);
}

void check_weights(const Fault& fault) {
  if (fault.row < 0) return;
  throw InvalidData("the weight of row " + std::to_string(fault.row) + " is " +
                        describe(fault.value) + "; weights must be finite and not negative",
                    fault.row);
}

void check_inertia(double inertia) {
  if (std::isfinite(inertia)) return;
  throw InvalidData("the inertia overflows float64; scale the points or the weights down");
}

void check_cluster_count(std::int64_t clusters, std::int64_t rows, const std::string& which) {
  if (clusters >= 2 && clusters < rows) return;
  throw InvalidArgument("labels", "must have 2 to n - 1 distinct values, but there are " +
                                      std::to_string(clusters) + which + " for " +
                                      std::to_string(rows) + " rows");
}

void throw_changed_points() { throw InvalidData("the points changed while they were being read"); }

}  // namespace warpmeans::core
