#include "algorithms/select_k/valleys.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "kernels/common/distance.hpp"

namespace warpmeans::core {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The weight of rows along the line through two centers, which are `span` bins apart.
class Histogram {
 public:
  /// Each row will be added `copies` times, on average.
  explicit Histogram(double copies) : copies_(copies) {}

  /// The centers are at positions 0 and 1.
  void add(double position, double weight) {
    const double bin = first_center + position * span;
    if (!(bin >= 0 && bin < bins)) return;
    bins_[static_cast<int>(bin)].weight += weight;
    bins_[static_cast<int>(bin)].squares += copies_ * weight * weight;
  }

  /// Groups of unequal size or spread have their valley off the middle, and skewed ones their mode
  /// off the center, so many windows are tried.
  [[nodiscard]] double valley() const {
    constexpr std::array<Window, 8> peaks{
        {{7, 9}, {6, 10}, {5, 11}, {4, 12}, {3, 13}, {2, 8}, {4, 10}, {8, 12}}};
    double best = -infinity;
    for (int first = first_center + 1; first <= bins / 2 + 2; ++first) {
      for (int end = std::max(first + 3, bins / 2 - 2); end < first_center + span; ++end) {
        best = std::max(best, dip({first, end}, peaks, 1));
      }
    }
    return best;
  }

  [[nodiscard]] double ridge() const {
    constexpr std::array<Window, 1> peaks{{{5, 11}}};
    double best = -infinity;
    for (int first = 11; first <= 15; ++first) {
      best = std::max(best, dip({first, first + 6}, peaks, 0.7));
    }
    return -best;
  }

  /// Turns the bins into running totals. It follows the last `add` and precedes the figures.
  void accumulate() {
    Mass total;
    for (Mass& bin : bins_) {
      const Mass own = std::exchange(bin, total);
      total = {total.weight + own.weight, total.squares + own.squares};
    }
  }

 private:
  static constexpr int span = 16;
  static constexpr int bins = 2 * span;
  static constexpr int first_center = span / 2;

  struct Window {
    int first;
    int end;
  };

  struct Mass {
    double weight = 0;
    double squares = 0;
  };

  [[nodiscard]] Mass mass(Window window) const {
    return {bins_[window.end].weight - bins_[window.first].weight,
            bins_[window.end].squares - bins_[window.first].squares};
  }

  /// By how many standard errors `gap` is thinner than `ratio` times `peak`: the Freeman-Tukey
  /// statistic of two Poisson counts. Weighted rows count as Kish's effective number.
  [[nodiscard]] double contrast(Window gap, Window peak, double ratio) const {
    const Mass low = mass(gap);
    const Mass high = mass(peak);
    const double squares = low.squares + high.squares;
    const double rows_per_weight = squares > 0 ? (low.weight + high.weight) / squares : 0;
    const double width = peak.end - peak.first;
    const double share = width / (width + ratio * (gap.end - gap.first));
    // A center goes where a row is, so one row there is no evidence.
    const double at_peak = std::max(0.0, high.weight * rows_per_weight - 1);
    return 2 * (std::sqrt(at_peak * (1 - share)) - std::sqrt(low.weight * rows_per_weight * share));
  }

  /// The lesser contrast with the two sides. `peaks` lie about the first center.
  [[nodiscard]] double dip(Window gap, std::span<const Window> peaks, double ratio) const {
    double before = -infinity;
    double after = -infinity;
    for (const Window peak : peaks) {
      const Window mirrored{bins - peak.end, bins - peak.first};
      if (peak.end <= gap.first) before = std::max(before, contrast(gap, peak, ratio));
      if (mirrored.first >= gap.end) after = std::max(after, contrast(gap, mirrored, ratio));
    }
    return std::min(before, after);
  }

  double copies_;
  std::array<Mass, bins + 1> bins_{};
};

/// The histograms of one model's borders.
class Profile {
 public:
  Profile(const DensitySample& sample, const Solution& model, Monitor& monitor)
      : sample_(sample),
        model_(model),
        cols_(sample.cols),
        k_(model.k()),
        gaps_(k_ * k_),
        links_(k_),
        distances_(k_) {
    for (std::size_t a = 0; a < k_; ++a) {
      monitor.poll();
      for (std::size_t b = 0; b < a; ++b) {
        gaps_[a * k_ + b] = gaps_[b * k_ + a] = squared_distance(center(a), center(b), cols_);
      }
    }
    for (std::size_t a = 0; a < k_; ++a) {
      for (std::size_t b = a + 1; b < k_; ++b) {
        if (!are_neighbors(a, b)) continue;
        links_[a].push_back({b, pairs_.size()});
        links_[b].push_back({a, pairs_.size()});
        pairs_.emplace_back(a, b);
      }
    }
    histograms_.resize(pairs_.size(), Histogram(sample.copies));
  }

  void add(std::size_t i) {
    const double* row = sample_.row(i);
    for (std::size_t c = 0; c < k_; ++c) distances_[c] = squared_distance(row, center(c), cols_);
    const std::size_t own = std::ranges::min_element(distances_) - distances_.begin();
    // A row draws its center toward itself, and the rows near the border follow. With few rows for
    // their columns that digs a valley in any cloud, so each row gives back 1.5 times its own pull.
    const double rows = static_cast<double>(model_.clusters[own].rows) / sample_.copies;
    const double pull = 1.5 * distances_[own] / std::max(rows - 1, 1.0);
    for (const auto& [other, border] : links_[own]) {
      const double to_face = (distances_[other] - distances_[own]) / (2 * gap(own, other));
      if (to_face > 1 || !is_across(own, other, to_face)) continue;
      const double depth = std::max(0.0, to_face - pull / gap(own, other));
      histograms_[border].add(own < other ? 0.5 - depth : 0.5 + depth, sample_.weights[i]);
    }
  }

  /// Ends the profile.
  Borders borders() {
    Borders result;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      histograms_[i].accumulate();
      result.push_back(
          {pairs_[i].first, pairs_[i].second, histograms_[i].valley(), histograms_[i].ridge()});
    }
    return result;
  }

 private:
  struct Link {
    std::size_t other;
    std::size_t border;
  };

  [[nodiscard]] const double* center(std::size_t c) const { return &model_.centers[c * cols_]; }
  [[nodiscard]] double gap(std::size_t a, std::size_t b) const { return gaps_[a * k_ + b]; }

  /// Whether no center is nearer to both than they are to each other.
  [[nodiscard]] bool are_neighbors(std::size_t a, std::size_t b) const {
    for (std::size_t c = 0; c < k_; ++c) {
      if (std::max(gap(a, c), gap(b, c)) < gap(a, b)) return false;
    }
    return true;
  }

  /// Whether no third center is nearer to the row once it has moved by `step` (b - a) to the
  /// bisector. That adds step (|b - a|^2 + |c - a|^2 - |c - b|^2) more to its squared distance from
  /// a than to that from c.
  [[nodiscard]] bool is_across(std::size_t a, std::size_t b, double step) const {
    for (std::size_t c = 0; c < k_; ++c) {
      const double loss = step * (gap(a, b) + gap(a, c) - gap(b, c));
      if (c != b && distances_[c] - distances_[a] < loss) return false;
    }
    return true;
  }

  const DensitySample& sample_;
  const Solution& model_;
  int cols_;
  std::size_t k_;
  /// Squared distances between centers, k x k.
  std::vector<double> gaps_;
  std::vector<std::vector<Link>> links_;
  std::vector<std::pair<std::int32_t, std::int32_t>> pairs_;
  std::vector<Histogram> histograms_;
  /// From the current row to each center, squared.
  std::vector<double> distances_;
};

/// 2-means on `rows`, from their `center` and the point halfway to the farthest of them. A start on
/// that row itself would keep it alone in many columns. Nothing if a half ends up empty.
std::optional<Solution> bisect(const DensitySample& sample, std::span<const std::size_t> rows,
                               const double* center) {
  constexpr int passes = 6;
  const int cols = sample.cols;
  const double* farthest = sample.row(std::ranges::max(
      rows, {}, [&](std::size_t i) { return squared_distance(sample.row(i), center, cols); }));
  Solution halves;
  halves.centers.assign(center, center + cols);
  for (int col = 0; col < cols; ++col) halves.centers.push_back((center[col] + farthest[col]) / 2);
  for (int pass = 0; pass < passes; ++pass) {
    Centers means(halves.centers.size());
    halves.clusters.assign(2, {});
    for (const std::size_t i : rows) {
      const double* row = sample.row(i);
      const std::size_t half = nearest_center(row, halves.centers.data(), 2, cols).label;
      Scatter& cluster = halves.clusters[half];
      ++cluster.rows;
      cluster.weight += sample.weights[i];
      const double share = sample.weights[i] / cluster.weight;
      double* mean = &means[half * cols];
      for (int col = 0; col < cols; ++col) mean[col] += share * (row[col] - mean[col]);
    }
    if (halves.has_empty_cluster()) return {};
    halves.centers = std::move(means);
  }
  return halves;
}

}  // namespace

Borders measure_borders(const DensitySample& sample, const Solution& model, Monitor& monitor) {
  Profile profile(sample, model, monitor);
  for (std::size_t i = 0; i < sample.rows(); ++i) {
    if (i % 16 == 0) monitor.poll();
    profile.add(i);
  }
  return profile.borders();
}

Borders measure_inner_borders(const DensitySample& sample, const Solution& model,
                              Monitor& monitor) {
  std::vector<std::vector<std::size_t>> members(model.k());
  for (std::size_t i = 0; i < sample.rows(); ++i) {
    if (i % 16 == 0) monitor.poll();
    members[nearest_center(sample.row(i), model.centers.data(), model.k(), sample.cols).label]
        .push_back(i);
  }
  Borders borders;
  for (std::size_t c = 0; c < members.size(); ++c) {
    if (members[c].empty()) continue;
    const std::optional<Solution> halves =
        bisect(sample, members[c], &model.centers[c * sample.cols]);
    if (!halves) continue;
    Profile profile(sample, *halves, monitor);
    for (const std::size_t i : members[c]) profile.add(i);
    Border& border = borders.emplace_back(profile.borders().front());
    border.first = border.second = static_cast<std::int32_t>(c);
  }
  return borders;
}

}  // namespace warpmeans::core
