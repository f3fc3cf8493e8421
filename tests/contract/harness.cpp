#include "tests/contract/harness.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string_view>
#include <utility>

#include "backends/feed.hpp"
#include "tests/support/thread_ranks.hpp"

namespace warpmeans::test {
namespace {

constexpr double mean_silhouette_tolerance = 1e-6;
constexpr double row_silhouette_tolerance = 1e-5;

/// Where a matrix lies in its storage, in elements.
struct Placement {
  std::int64_t first;
  Strides strides;
  std::int64_t size;
};

Placement placement_of(Layout layout, std::int64_t rows, std::int64_t cols) {
  switch (layout) {
    case Layout::column_major: return {0, {1, rows}, rows * cols};
    // Starting at element 1 defeats vector loads that assume alignment.
    case Layout::padded: return {1, {cols + 3, 1}, rows * (cols + 3) - 2};
    case Layout::reversed: return {2 * (rows * cols - 1), {-2 * cols, -2}, 2 * rows * cols - 1};
    default: return {0, {cols, 1}, rows * cols};
  }
}

bool agree(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  return cast_bits<std::uint64_t>(actual) == cast_bits<std::uint64_t>(expected) ||
         (tolerance > 0 && std::abs(actual - expected) <= tolerance);
}

template <class Real>
void add_model(Outcome& outcome, const Model<Real>& model, MemorySpace space) {
  const std::string name = "k = " + std::to_string(model.k) + ": ";
  EXPECT_EQ(model.centers.space(), space);
  outcome.add(name + "iterations, stop reason",
              {static_cast<double>(model.iterations), static_cast<double>(model.stop_reason)});
  outcome.add(name + "centers", model.centers);
  outcome.add(name + "sizes", std::vector<double>(model.sizes.begin(), model.sizes.end()));
  outcome.add(name + "inertia", {model.inertia});
}

/// Calls `use` with a value of the type of the centers for `points`.
template <class Use>
Outcome with_real_type(const AnyMatrix& points, Use use) {
  Outcome outcome;
  if (points.type == ElementType::float64) {
    use(double{}, outcome);
  } else {
    use(float{}, outcome);
  }
  return outcome;
}

/// Way 0 streams. Way 1 has uneven ranks, one of them empty. In way 2 they are also unlike: one
/// streams, and one runs on the reference.
Outcome run_split(const Target& target, std::uint64_t way, const Operation& operation) {
  if (way == 0) return run_on({{target, {.chunks = 3}}}, operation);
  const Target last = way == 1 ? target : Target{"", Device::reference, nullptr};
  return run_on({{target, {0, 0}},
                 {target, {0, 0.3}},
                 {target, {0.3, 0.9, way == 1 ? 0 : 2}},
                 {last, {0.9, 1}}},
                operation);
}

}  // namespace

Call::~Call() {
  for (const Input& input : inputs_) {
    std::vector<std::byte> now(input.original.size());
    detail::copy_to_host(now.data(), input.placed.get(), now.size(), space());
    EXPECT_EQ(std::memcmp(now.data(), input.original.data(), now.size()), 0) << "an input changed";
  }
}

const std::byte* Call::place_bytes(std::span<const std::byte> bytes) {
  Input& input = inputs_.emplace_back(Input{{bytes.begin(), bytes.end()}, nullptr});
  if (upload_ != nullptr) {
    input.placed = upload_(bytes);
  } else {
    const auto copy = std::make_shared<std::vector<std::byte>>(input.original);
    input.placed = {copy, copy->data()};
  }
  return static_cast<const std::byte*>(input.placed.get());
}

AnyMatrix Call::place_whole(const Table& table, ElementType type, Layout layout) {
  const auto [first, strides, size] = placement_of(layout, table.rows, table.cols);
  return with_element_type(type, [&]<class T>(T) -> AnyMatrix {
    std::vector<std::byte> bytes(size * sizeof(T), std::byte{0xff});
    for (std::int64_t row = 0; row < table.rows; ++row) {
      for (std::int64_t col = 0; col < table.cols; ++col) {
        const T value = narrow<T>(table.at(row, col));
        const std::int64_t index = first + row * strides.row + col * strides.col;
        std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
      }
    }
    const T* data = reinterpret_cast<const T*>(place_bytes(bytes));
    return MatrixView<T>(data + first, table.rows, table.cols, strides, space());
  });
}

std::pair<std::int64_t, std::int64_t> Call::first_and_count(std::int64_t rows) const {
  const auto at = [&](double share) { return std::llround(share * static_cast<double>(rows)); };
  return {at(shard_.from), at(shard_.to) - at(shard_.from)};
}

AnyMatrix Call::shard_of(const AnyMatrix& matrix) const {
  const auto [first, count] = first_and_count(matrix.rows);
  return core::rows_in(matrix, count > 0 ? RowRange{first, first + count} : RowRange{});
}

AnyMatrix Call::place(const Table& table, ElementType type, Layout layout) {
  if (shard_.chunks == 0) return shard_of(place_whole(table, type, layout));
  const AnyMatrix stored = shard_of(place_whole(table, type));
  AnyMatrix source = stored;
  source.data = nullptr;
  source.chunk_rows = stored.rows / shard_.chunks + 1;
  source.read = [stored](std::int64_t first, std::int64_t count, void* target) {
    ASSERT_TRUE(first >= 0 && count > 0 && first + count <= stored.rows);
    std::memcpy(target, core::rows_in(stored, {first, first + count}).data,
                count * stored.cols * element_bytes(stored.type));
  };
  return source;
}

MatrixView<std::int32_t> Call::place(const Matrix<std::int32_t>& labelings) {
  const std::byte* data = place_bytes(std::as_bytes(std::span(labelings.values)));
  const auto [first, count] = first_and_count(labelings.rows);
  return {reinterpret_cast<const std::int32_t*>(data) + first * labelings.cols, count,
          labelings.cols, space()};
}

Weights Call::place_weights(const Table& column, ElementType type, Layout layout) {
  Weights weights;
  if (column.rows > 0) weights.column = shard_of(place_whole(column, type, layout));
  return weights;
}

void Outcome::add(const std::string& name, std::vector<double> values, double tolerance) {
  figures_.push_back({name, std::move(values), tolerance});
}

void Outcome::join(const Outcome& next) {
  ASSERT_EQ(figures_.size(), next.figures_.size());
  for (std::size_t index = 0; index < figures_.size(); ++index) {
    std::vector<double>& values = figures_[index].values;
    const Figure& figure = next.figures_[index];
    if (figure.by_row) {
      values.insert(values.end(), figure.values.begin(), figure.values.end());
    } else {
      const auto same = [](double a, double b) { return agree(a, b, 0); };
      EXPECT_TRUE(std::ranges::equal(values, figure.values, same)) << figure.name;
    }
  }
}

testing::AssertionResult Outcome::matches(const Outcome& expected) const {
  if (figures_.size() != expected.figures_.size()) {
    return testing::AssertionFailure() << "the number of results differs";
  }
  for (std::size_t index = 0; index < figures_.size(); ++index) {
    const Figure& figure = figures_[index];
    const Figure& wanted = expected.figures_[index];
    if (figure.name != wanted.name || figure.values.size() != wanted.values.size()) {
      return testing::AssertionFailure() << figure.values.size() << " x " << figure.name << ", not "
                                         << wanted.values.size() << " x " << wanted.name;
    }
    for (std::size_t i = 0; i < figure.values.size(); ++i) {
      if (agree(figure.values[i], wanted.values[i], wanted.tolerance)) continue;
      return testing::AssertionFailure() << figure.name << " [" << i << "] is " << figure.values[i]
                                         << ", not " << wanted.values[i];
    }
  }
  return testing::AssertionSuccess();
}

void add_state(Outcome& outcome, const MiniBatchState& state) {
  outcome.add("rows, steps", {static_cast<double>(state.rows), static_cast<double>(state.steps)});
  outcome.add("means", state.means);
  outcome.add("weights", state.weights);
  outcome.add("spreads", state.spreads);
  outcome.add("drifts", state.drifts);
}

Outcome run_seeding(const AnyMatrix& points, const SeedOptions& options, const Device& device) {
  const std::vector<std::int64_t> rows = kmeans_plusplus(points, options, device);
  Outcome outcome;
  outcome.add("seeds", std::vector<double>(rows.begin(), rows.end()));
  return outcome;
}

Outcome run_scores(const AnyMatrix& points, MatrixView<std::int32_t> labels,
                   const ScoreOptions& options, const Device& device) {
  const double ratio = calinski_harabasz(points, labels, options, device);
  const double overlap = davies_bouldin(points, labels, options, device);
  Outcome outcome;
  outcome.add("scores", {ratio, overlap});
  return outcome;
}

Outcome run_fit(const AnyMatrix& points, const FitOptions& options, const Device& device) {
  return with_real_type(points, [&]<class Real>(Real, Outcome& outcome) {
    const Fit<Real> result = detail::fit<Real>(points, options, device);
    add_model(outcome, result, points.space);
    EXPECT_EQ(result.labels.space(), points.space);
    outcome.add_by_row("labels", result.labels);
  });
}

Outcome run_sweep(const AnyMatrix& points, const SweepOptions& options, const Device& device) {
  return with_real_type(points, [&]<class Real>(Real, Outcome& outcome) {
    const Sweep<Real> curve = detail::sweep<Real>(points, options, device);
    outcome.add("suggested k, strength, range too short",
                {static_cast<double>(curve.suggested_k.value_or(0)),
                 curve.strength ? static_cast<double>(*curve.strength) : -1.0,
                 static_cast<double>(curve.range_too_short)});
    outcome.add("alternatives",
                std::vector<double>(curve.alternatives.begin(), curve.alternatives.end()));
    for (const SweepModel<Real>& model : curve) {
      add_model(outcome, model, points.space);
      outcome.add(
          "k = " + std::to_string(model.k) + ": scores",
          {model.explained_variance, model.calinski_harabasz, model.davies_bouldin, model.elbow});
      outcome.add("k = " + std::to_string(model.k) + ": silhouette, estimated, standard error",
                  {model.silhouette, static_cast<double>(model.silhouette_estimated),
                   model.silhouette_standard_error},
                  mean_silhouette_tolerance);
    }
  });
}

Outcome run_minibatch(const AnyMatrix& points, const MiniBatchOptions& options,
                      const Device& device) {
  return with_real_type(points, [&]<class Real>(Real, Outcome& outcome) {
    MiniBatchFit<Real> first = detail::minibatch_fit<Real>(points, options, device);
    MiniBatchState& state = first.state;
    const Fit<Real> next = detail::partial_fit<Real>(state, points, options, device);
    const auto add_fit = [&](const Fit<Real>& fit) {
      add_model(outcome, fit, points.space);
      EXPECT_EQ(fit.labels.space(), points.space);
      outcome.add_by_row("labels", fit.labels);
    };
    add_fit(first);
    add_fit(next);
    add_state(outcome, state);
  });
}

Outcome run_apply(const AnyMatrix& points, const AnyMatrix& centers, const PredictOptions& options,
                  const Device& device) {
  return with_real_type(points, [&]<class Real>(Real, Outcome& outcome) {
    const auto labels = predict(points, centers, options, device);
    const auto distances = detail::transform<Real>(nullptr, points, centers, options, device);
    const double sum = inertia(points, centers, options, device);
    EXPECT_EQ(labels.space(), points.space);
    EXPECT_EQ(distances.space(), points.space);
    outcome.add_by_row("predict", labels);
    outcome.add_by_row("transform", distances);
    outcome.add("inertia", {sum});
  });
}

Outcome run_silhouettes(const AnyMatrix& points, MatrixView<std::int32_t> labelings,
                        const SilhouetteOptions& options, const Device& device) {
  Outcome outcome;
  int column = 0;
  for (const Silhouette& result : silhouettes(points, labelings, options, device)) {
    const std::string name = "labeling " + std::to_string(column++) + ": ";
    EXPECT_EQ(result.per_row.space(), points.space);
    outcome.add_by_row(name + "sampled rows",
                       std::vector<double>(result.sampled_rows.begin(), result.sampled_rows.end()));
    outcome.add_by_row(name + "scores", result.per_row, row_silhouette_tolerance);
    outcome.add(name + "mean, estimated, standard error",
                {result.mean, static_cast<double>(result.estimated), result.standard_error},
                mean_silhouette_tolerance);
  }
  return outcome;
}

Outcome run_on(const std::vector<Rank>& ranks, const Operation& operation) {
  std::deque<Call> calls;
  for (const Rank& rank : ranks) calls.emplace_back(rank.target, rank.shard);
  if (calls.size() == 1) return operation(calls.front());
  std::vector<Outcome> outcomes(calls.size());
  const auto run_rank = [&](const std::shared_ptr<Communicator>& link) {
    Call& call = calls[link->rank()];
    call.device = call.device.with_communicator(link);
    outcomes[link->rank()] = operation(call);
  };
  for (const std::exception_ptr& error : run_ranks(static_cast<int>(calls.size()), run_rank)) {
    if (error) std::rethrow_exception(error);
  }
  for (std::size_t rank = 1; rank < outcomes.size(); ++rank) outcomes[0].join(outcomes[rank]);
  return outcomes[0];
}

Outcome on_reference(const Operation& operation) {
  Call call({"reference", Device::reference, nullptr});
  return operation(call);
}

void expect_equal_to_reference(const Family& family, const Operation& operation,
                               std::optional<std::uint64_t> split) {
  const Outcome expected = on_reference(operation);
  for (const Target& target : family.targets) {
    SCOPED_TRACE(target.name);
    Call call(target);
    EXPECT_TRUE(operation(call).matches(expected));
  }
  if (!split) return;
  const Target& target = family.targets[*split / 3 % family.targets.size()];
  SCOPED_TRACE(target.name + ", split in way " + std::to_string(*split % 3));
  EXPECT_TRUE(run_split(target, *split % 3, operation).matches(expected));
}

void skip_if_absent(const Family& family) {
  if (!family.absent) return;
  const char* required = std::getenv("WARPMEANS_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") {
    FAIL() << "WARPMEANS_REQUIRE_GPU=1, but " << *family.absent;
  }
  GTEST_SKIP() << *family.absent;
}

}  // namespace warpmeans::test
