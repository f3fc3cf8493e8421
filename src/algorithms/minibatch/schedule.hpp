// How long a mini-batch fit runs, and in what batches. It follows from counts and options alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "kernels/common/portable.hpp"
#include "warpmeans/minibatch.hpp"

namespace warpmeans::core {

/// The fewest rows of a default batch. A step also has work for each center, about as much as two
/// rows bring, and some that is fixed.
inline std::int64_t usual_batch(std::int64_t k) { return std::max<std::int64_t>(8 * k, 2048); }

/// The rows that seeds are drawn from: as many as k-means++ pools anyway. Copying more than half of
/// all rows would save little.
inline std::int64_t usual_sample(std::int64_t rows, std::int64_t k) {
  const std::int64_t size = std::max<std::int64_t>(32 * k, 4096);
  return 2 * size > rows ? rows : size;
}

/// Where one batch holds all rows: the most iterations by default, and up to how many rows the
/// result is also refined.
inline constexpr std::int32_t usual_iterations = 30;
inline constexpr std::int64_t refined_rows = 256;

/// With fewer rows than this for each cluster, a fit starts from the means of the seeds' clusters.
inline constexpr std::int64_t few_rows_per_cluster = 24;

/// How many batches of about `size` rows make a pass. A Pass takes at most 2^31.
inline std::int64_t batches_in(std::int64_t rows, std::int64_t size) {
  return size >= rows ? 1 : std::min((rows + size / 2) / size, std::int64_t{1} << 31);
}

/// For `partial_fit`.
inline std::int64_t chunk_batches(std::int64_t rows, std::int64_t k,
                                  const MiniBatchOptions& options) {
  return batches_in(rows, options.batch_size > 0 ? options.batch_size : usual_batch(k));
}

/// A fit judges its clusters each time that they have had four more rows on average.
inline std::int64_t revival_period(std::int64_t k) { return 4 * k; }

/// A batch of fewer rows says little about how rows are distributed.
inline constexpr std::int64_t telling_rows = 64;

/// A stream's first rows leave many centers starved, and it may end at any time. The clusters of a
/// long one change slowly, so 16 times for each doubling of its rows is enough.
inline std::int64_t stream_revival_period(std::int64_t k, std::int64_t rows,
                                          std::int64_t batch_rows) {
  if (rows < few_rows_per_cluster * k && batch_rows >= telling_rows) return k;
  const auto age = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(rows)));
  return std::max(revival_period(k), age / 16);
}

/// A fit first searches, with averages that forget fast and centers that may be moved. Then it
/// closes: each center ends at the plain mean of the rows that it gets in the last steps.
struct Schedule {
  /// In one pass. With 1, the steps are Lloyd's.
  std::int64_t batches;
  /// The steps that a fit of the default length spends on closing, and on searching.
  std::int64_t usual_closing;
  std::int64_t usual_searching;
  std::int64_t closing;
  std::int64_t searching;
};

inline Schedule plan_schedule(std::int64_t rows, std::int64_t k, bool equal_weights,
                              const MiniBatchOptions& options) {
  // Up to here, Lloyd's iterations take less time than the fixed work of the steps would.
  constexpr std::int64_t few_rows = 1 << 14;
  // Small clusters settle in few steps, and more would be mostly work for the centers.
  const std::int64_t fewest_batches = rows < few_rows_per_cluster * k ? 2 : 8;
  // More steps a pass than this gain little, and cost their fixed work.
  constexpr std::int64_t most_batches = 32;
  // The mean of 1024 rows adds about 1/1024 to a cluster's inertia, so a pass need visit no more.
  // Unequal weights need all rows, since any of them may be heavy.
  const std::int64_t ample =
      equal_weights ? std::min(rows, std::max(1024 * k, 2 * few_rows)) : rows;

  Schedule plan{};
  if (options.batch_size > 0) {
    plan.batches = batches_in(rows, options.batch_size);
  } else if (rows <= few_rows) {
    plan.batches = 1;
  } else {
    const std::int64_t size = std::max(usual_batch(k), ample / most_batches);
    plan.batches = std::max(batches_in(rows, size), fewest_batches);
  }
  plan.closing = plan.usual_closing = divide_up(plan.batches * ample, rows);
  plan.searching = plan.usual_searching = 2 * std::max(plan.closing, fewest_batches);
  if (options.max_iter > 0) {
    plan.closing = options.max_iter > 1 ? plan.batches : plan.batches / 2;
    plan.searching = plan.batches * options.max_iter - plan.closing;
  }
  return plan;
}

/// Tells when the inertia of the batches, smoothed over `span` steps or so, has stopped falling.
class Plateau {
 public:
  Plateau(std::int64_t span, std::int32_t patience)
      : rate_(2 / static_cast<double>(span + 1)), patience_(patience) {}

  /// Takes a batch's inertia per weight.
  bool reached(double inertia) {
    smoothed_ = steps_++ == 0 ? inertia : smoothed_ + rate_ * (inertia - smoothed_);
    if (smoothed_ < lowest_) {
      lowest_ = smoothed_;
      lowest_at_ = steps_;
    }
    return patience_ > 0 && steps_ - lowest_at_ >= patience_;
  }

 private:
  double rate_;
  std::int32_t patience_;
  double smoothed_ = 0;
  double lowest_ = std::numeric_limits<double>::infinity();
  std::int64_t steps_ = 0;
  std::int64_t lowest_at_ = 0;
};

}  // namespace warpmeans::core
